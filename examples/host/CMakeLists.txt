cmake_minimum_required(VERSION 3.21)
project(plenor_host_examples C CXX)

find_package(plenor REQUIRED)

add_executable(host host.cpp)
target_link_libraries(host PRIVATE plenor::acc)
add_executable(images images.cpp)
target_link_libraries(images PRIVATE plenor::acc)
add_executable(background background.cpp)
target_link_libraries(background PRIVATE plenor::acc)

add_executable(host_c host.c)
target_link_libraries(host_c PRIVATE plenor::c)
add_executable(background_c background.c)
target_link_libraries(background_c PRIVATE plenor::c)
