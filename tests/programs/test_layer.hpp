#pragma once

#include <CL/cl_layer.h>

// A small OpenCL layer links test_layer.cpp, and defines intercept().

/// The functions of what lies below the layer.
extern cl_icd_dispatch next;

/// Replaces functions in a copy of `next`.
void intercept(cl_icd_dispatch& table);
