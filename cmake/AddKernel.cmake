include(CheckSourceCompiles)

# Toolchain files name a Cortex-M in many ways, so the compiler is asked what the target may use.
function(sfjit_default_processor target result)
  string(TOLOWER "${CMAKE_SYSTEM_PROCESSOR}" processor)
  if(processor MATCHES "^(x86_64|amd64)$")
    set(${result} x86-64 PARENT_SCOPE)
    return()
  elseif(processor MATCHES "^(aarch64|arm64)$")
    set(${result} aarch64 PARENT_SCOPE)
    return()
  endif()

  get_property(options TARGET ${target} PROPERTY COMPILE_OPTIONS)
  list(FILTER options INCLUDE REGEX "^-m")
  list(JOIN options " " CMAKE_REQUIRED_FLAGS)
  set(CMAKE_REQUIRED_QUIET ON)
  set(CMAKE_TRY_COMPILE_TARGET_TYPE STATIC_LIBRARY)
  set(language C)
  if(NOT CMAKE_C_COMPILER_LOADED)
    set(language CXX)
  endif()
  set(cores cortex-m55 cortex-m4)
  set(features MVE DSP)
  foreach(core feature IN ZIP_LISTS cores features)
    unset(SFJIT_HAS_FEATURE CACHE)
    check_source_compiles(${language}
      "typedef char has_it[__ARM_FEATURE_${feature} && __ARM_ARCH_PROFILE == 'M' ? 1 : -1];" SFJIT_HAS_FEATURE)
    if(SFJIT_HAS_FEATURE)
      set(${result} ${core} PARENT_SCOPE)
      return()
    endif()
  endforeach()
  message(FATAL_ERROR "sfjit_add_kernel finds none of its processors in the compiler's flags for ${target} "
    "on '${CMAKE_SYSTEM_PROCESSOR}'. Give PROCESSOR: x86-64, aarch64, cortex-m4 or cortex-m55.")
endfunction()

# sfjit_add_kernel(<target> NAME <name> SOURCE <file> [KERNEL <kernel>] [BLOCK <x[,y[,z]]>]
#                  [PROCESSOR <sfjit's target>] [RAM <bytes>] [ARGUMENTS <name=value>...])
#
# Compiles a kernel, or a .sfp pipeline, ahead of time, so that the target can include <name>.h and call <name>. The
# target does not link libsfjit. PROCESSOR is by default the lowest level of the one being built for.
function(sfjit_add_kernel target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAME;SOURCE;KERNEL;BLOCK;PROCESSOR;RAM" "ARGUMENTS")
  if(NOT arg_NAME OR NOT arg_SOURCE OR arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "sfjit_add_kernel takes a target, NAME and SOURCE, and perhaps KERNEL, BLOCK, "
      "PROCESSOR, RAM and ARGUMENTS, each with a value; it got: ${ARGV}")
  endif()
  if(NOT TARGET sfjit::cli)
    message(FATAL_ERROR "sfjit_add_kernel needs the program sfjit; build sfjit with SFJIT_BUILD_TOOLS")
  endif()
  if(NOT arg_PROCESSOR)
    sfjit_default_processor(${target} arg_PROCESSOR)
  endif()
  set(options --target ${arg_PROCESSOR} --name ${arg_NAME})
  foreach(keyword KERNEL BLOCK RAM)
    if(NOT "${arg_${keyword}}" STREQUAL "")
      string(TOLOWER --${keyword} option)
      list(APPEND options ${option} ${arg_${keyword}})
    endif()
  endforeach()

  cmake_path(ABSOLUTE_PATH arg_SOURCE)
  set(folder ${CMAKE_CURRENT_BINARY_DIR}/sfjit_kernels/${target})
  set(library ${folder}/lib${arg_NAME}.a)
  add_custom_command(OUTPUT ${library} ${folder}/${arg_NAME}.h
    COMMAND sfjit::cli compile ${arg_SOURCE} ${arg_ARGUMENTS} ${options} -o ${folder}
      --depfile ${folder}/${arg_NAME}.d
    DEPENDS ${arg_SOURCE} $<TARGET_FILE:sfjit::cli> $<TARGET_FILE:sfjit::sfjit>
    DEPFILE ${folder}/${arg_NAME}.d
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}
    COMMENT "Compiling the kernel ${arg_NAME} for ${arg_PROCESSOR}"
    VERBATIM)
  # A target of its own, since the user's may be from another folder.
  add_custom_target(${target}_kernel_${arg_NAME} DEPENDS ${library})
  add_dependencies(${target} ${target}_kernel_${arg_NAME})
  # As properties, which suit a target whichever form of target_link_libraries it has used.
  foreach(scope "" INTERFACE_)
    set_property(TARGET ${target} APPEND PROPERTY ${scope}INCLUDE_DIRECTORIES $<BUILD_INTERFACE:${folder}>)
    set_property(TARGET ${target} APPEND PROPERTY ${scope}LINK_LIBRARIES $<BUILD_INTERFACE:${library}>)
  endforeach()
endfunction()
