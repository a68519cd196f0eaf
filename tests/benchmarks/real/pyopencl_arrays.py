"""Uses PyOpenCL's arrays at its default settings, and checks the results against NumPy."""

import numpy
import pyopencl
import pyopencl.array
import pyopencl.clmath

context = pyopencl.Context(pyopencl.get_platforms()[0].get_devices())
queue = pyopencl.CommandQueue(context)
on_host = numpy.arange(1000, dtype=numpy.float32)
on_device = pyopencl.array.to_device(queue, on_host)

results = [
    ((2 * on_device + 1).get(), 2 * on_host + 1),
    (pyopencl.clmath.sqrt(on_device).get(), numpy.sqrt(on_host)),
    (pyopencl.array.sum(on_device).get(), on_host.sum()),
    (pyopencl.array.cumsum(on_device).get(), on_host.cumsum()),
]
print("correct" if all(numpy.allclose(got, wanted) for got, wanted in results) else "wrong")
