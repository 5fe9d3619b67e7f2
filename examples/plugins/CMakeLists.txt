cmake_minimum_required(VERSION 3.21)
project(plenor_plugin_examples C CXX)

find_package(plenor REQUIRED)
plenor_add_module(gain gain.cpp)
plenor_add_module(edges edges.cpp)
plenor_add_module(count count.cpp)
plenor_add_module(raw raw.cpp)
plenor_add_module(plain plain.c)
