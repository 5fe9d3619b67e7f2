# Tests mirror the source tree. A folder's *.cpp files become one GoogleTest program, and each
# test_*.py file one CTest test that pytest runs.
