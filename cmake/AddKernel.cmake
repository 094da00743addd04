# sfjit_add_kernel(<target> NAME <name> SOURCE <file> [KERNEL <kernel>] [BLOCK <x[,y[,z]]>]
#                  [PROCESSOR <sfjit's target>] [ARGUMENTS <name=value>...])
#
# Compiles a kernel, or a .sfp pipeline, ahead of time, so that the target can include <name>.h and call <name>. The
# target does not link libsfjit. PROCESSOR is by default the lowest level of the one being built for.
function(sfjit_add_kernel target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "NAME;SOURCE;KERNEL;BLOCK;PROCESSOR" "ARGUMENTS")
  if(NOT arg_NAME OR NOT arg_SOURCE OR arg_UNPARSED_ARGUMENTS OR arg_KEYWORDS_MISSING_VALUES)
    message(FATAL_ERROR "sfjit_add_kernel takes a target, NAME and SOURCE, and perhaps KERNEL, BLOCK, "
      "PROCESSOR and ARGUMENTS, each with a value; it got: ${ARGV}")
  endif()
  if(NOT TARGET sfjit::cli)
    message(FATAL_ERROR "sfjit_add_kernel needs the program sfjit; build sfjit with SFJIT_BUILD_TOOLS")
  endif()
  if(NOT arg_PROCESSOR)
    string(TOLOWER "${CMAKE_SYSTEM_PROCESSOR}" arg_PROCESSOR)
    string(REGEX REPLACE "^(x86_64|amd64)$" "x86-64" arg_PROCESSOR "${arg_PROCESSOR}")
    string(REGEX REPLACE "^arm64$" "aarch64" arg_PROCESSOR "${arg_PROCESSOR}")
  endif()
  set(options --target ${arg_PROCESSOR} --name ${arg_NAME})
  if(arg_KERNEL)
    list(APPEND options --kernel ${arg_KERNEL})
  endif()
  if(arg_BLOCK)
    list(APPEND options --block ${arg_BLOCK})
  endif()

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
