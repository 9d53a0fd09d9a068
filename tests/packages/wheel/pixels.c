// An extension module with one loop that is worth cloning.

#define PY_SSIZE_T_CLEAN
#include <Python.h>

__attribute__((noipa)) static void *caller(void) { return __builtin_return_address(0); }

// Returns an address in the version that ran.
__attribute__((noinline)) static void *smooth_row(unsigned char *restrict out,
                                                  const unsigned char *restrict in, size_t width) {
  void *here = caller();
  for (size_t x = 0; x < width; x++)
    out[x] = (in[x] + 2 * in[x + 1]) >> (in[x + 2] & 7);
  return here;
}

static PyObject *smooth(PyObject *module, PyObject *row) {
  char *in;
  Py_ssize_t size;
  if (PyBytes_AsStringAndSize(row, &in, &size))
    return NULL;
  size_t width = size > 2 ? size - 2 : 0;
  PyObject *out = PyBytes_FromStringAndSize(NULL, width);
  if (!out)
    return NULL;
  char *ran = smooth_row((unsigned char *)PyBytes_AS_STRING(out), (unsigned char *)in, width);
  return Py_BuildValue("Nn", out, (Py_ssize_t)(ran - (char *)smooth));
}

static PyMethodDef methods[] = {
    {"smooth", smooth, METH_O, "The smoothed row, and how far from here the code that ran lies."},
    {0}};
static PyModuleDef module = {PyModuleDef_HEAD_INIT, "pixels", NULL, 0, methods};

PyMODINIT_FUNC PyInit_pixels(void) { return PyModule_Create(&module); }
