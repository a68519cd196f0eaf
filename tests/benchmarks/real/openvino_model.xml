<?xml version="1.0"?>
<net name="scores" version="11">
  <layers>
    <layer id="0" name="tokens" type="Parameter" version="opset1">
      <data shape="16,64" element_type="f32"/>
      <output><port id="0" precision="FP32"><dim>16</dim><dim>64</dim></port></output>
    </layer>
    <layer id="1" name="weights" type="Parameter" version="opset1">
      <data shape="64,32" element_type="f32"/>
      <output><port id="0" precision="FP32"><dim>64</dim><dim>32</dim></port></output>
    </layer>
    <layer id="2" name="product" type="MatMul" version="opset1">
      <data transpose_a="false" transpose_b="false"/>
      <input><port id="0"/><port id="1"/></input>
      <output><port id="2" precision="FP32"><dim>16</dim><dim>32</dim></port></output>
    </layer>
    <layer id="3" name="activation" type="Gelu" version="opset7">
      <data approximation_mode="TANH"/>
      <input><port id="0"/></input>
      <output><port id="1" precision="FP32"><dim>16</dim><dim>32</dim></port></output>
    </layer>
    <layer id="4" name="scores" type="SoftMax" version="opset1">
      <data axis="1"/>
      <input><port id="0"/></input>
      <output><port id="1" precision="FP32"><dim>16</dim><dim>32</dim></port></output>
    </layer>
    <layer id="5" name="result" type="Result" version="opset1">
      <input><port id="0"/></input>
    </layer>
  </layers>
  <edges>
    <edge from-layer="0" from-port="0" to-layer="2" to-port="0"/>
    <edge from-layer="1" from-port="0" to-layer="2" to-port="1"/>
    <edge from-layer="2" from-port="2" to-layer="3" to-port="0"/>
    <edge from-layer="3" from-port="1" to-layer="4" to-port="0"/>
    <edge from-layer="4" from-port="1" to-layer="5" to-port="0"/>
  </edges>
</net>
