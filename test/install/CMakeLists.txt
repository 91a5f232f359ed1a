cmake_minimum_required(VERSION 3.13)
project(sum C CXX Fortran)
find_package(MPI 3.1 REQUIRED)

add_executable(sum-c sum.c)
target_link_libraries(sum-c MPI::MPI_C)

configure_file(sum.c sum.cpp COPYONLY)
add_executable(sum-cxx ${CMAKE_CURRENT_BINARY_DIR}/sum.cpp)
target_link_libraries(sum-cxx MPI::MPI_CXX)

add_executable(sum-fortran sum.f90)
target_link_libraries(sum-fortran MPI::MPI_Fortran)
