# Has the program SPROFILE write its manual pages and shell completions into the folder SHARE.

function(write_completions shell folder name)
  file(MAKE_DIRECTORY "${SHARE}/${folder}")
  execute_process(COMMAND "${SPROFILE}" completions ${shell}
    OUTPUT_FILE "${SHARE}/${folder}/${name}" COMMAND_ERROR_IS_FATAL ANY)
endfunction()

write_completions(bash bash-completion/completions sprofile)
write_completions(fish fish/vendor_completions.d sprofile.fish)
write_completions(zsh zsh/site-functions _sprofile)

# A subcommand may have gone since the last build.
file(REMOVE_RECURSE "${SHARE}/man")
execute_process(COMMAND "${SPROFILE}" man "${SHARE}/man/man1" COMMAND_ERROR_IS_FATAL ANY)
