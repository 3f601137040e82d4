cmake_minimum_required(VERSION 3.20)
project(busser_bringup NONE)

find_package(ament_cmake REQUIRED)

get_filename_component(repository ${PROJECT_SOURCE_DIR}/../.. REALPATH)
install(DIRECTORY ${repository}/launch ${repository}/config DESTINATION share/${PROJECT_NAME})

ament_package()
