# Cross-compiles for 64-bit Arm, against the libraries that scripts/build-aarch64 unpacks.

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)
set(CMAKE_LIBRARY_ARCHITECTURE aarch64-linux-gnu)

cmake_path(SET sysroot NORMALIZE "${CMAKE_CURRENT_LIST_DIR}/../build-aarch64/sysroot")
set(CMAKE_FIND_ROOT_PATH "${sysroot}")
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
# Header-only libraries are the build machine's.
file(GLOB Boost_DIR /usr/lib/*/cmake/Boost-*)
set(CMAKE_CXX_FLAGS_INIT
    "-isystem ${sysroot}/usr/include -isystem ${sysroot}/usr/include/aarch64-linux-gnu")
set(CMAKE_SKIP_BUILD_RPATH ON)

# With the 64 KB pages that Grace systems usually run.
set(CMAKE_CROSSCOMPILING_EMULATOR
    qemu-aarch64 -p 65536 -L /usr/aarch64-linux-gnu
    -E "LD_LIBRARY_PATH=${sysroot}/usr/lib/aarch64-linux-gnu:${sysroot}/../stand-in")
