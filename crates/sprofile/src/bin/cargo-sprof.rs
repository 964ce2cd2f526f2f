//! `cargo sprof`. Cargo finds this program by its name, and `sprofile` does the work.

use std::env;
use std::os::unix::process::CommandExt;
use std::process::{Command, ExitCode};

fn main() -> ExitCode {
    // Cargo repeats the name of the subcommand as the first argument.
    let mut arguments = env::args_os().skip(1).peekable();
    arguments.next_if(|first| first == "sprof");
    let error = match env::current_exe() {
        Ok(this) => {
            Command::new(this.with_file_name("sprofile")).arg0("cargo sprof").args(arguments).exec()
        }
        Err(error) => error,
    };
    eprintln!("error: cannot run the sprofile that belongs beside cargo-sprof: {error}");
    ExitCode::from(2)
}
