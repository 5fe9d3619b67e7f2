cmake_minimum_required(VERSION 3.21)
project(plenor_host_example CXX)

find_package(plenor REQUIRED)
add_executable(host host.cpp)
target_link_libraries(host PRIVATE plenor::acc)
