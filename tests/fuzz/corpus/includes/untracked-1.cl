#include NAME
