//! The trace of decisions that `SPROF_LOG` turns on. It never affects the output.

use std::env;
use std::fs::File;
use std::io::{self, Write};

use log::{LevelFilter, Log, Metadata, Record};

/// Writes to the file that `SPROF_LOG_FILE` names, or else to standard error.
struct Logger(Option<File>);

pub fn install() {
    let Ok(level) = env::var("SPROF_LOG") else { return };
    let Ok(level) = level.parse::<LevelFilter>() else {
        return eprintln!("warning: sprof: SPROF_LOG is '{level}'; use 'info' or 'debug'");
    };
    let file = env::var_os("SPROF_LOG_FILE").and_then(|path| {
        let opened = File::options().append(true).create(true).open(&path);
        opened
            .inspect_err(|e| eprintln!("warning: sprof: cannot log to {}: {e}", path.display()))
            .ok()
    });
    if log::set_boxed_logger(Box::new(Logger(file))).is_ok() {
        log::set_max_level(level);
    }
}

impl Log for Logger {
    fn enabled(&self, _: &Metadata) -> bool {
        true
    }

    fn log(&self, record: &Record) {
        // One write per line keeps the lines of parallel compilers apart.
        let line = format!("sprof: {}\n", record.args());
        // A trace that cannot be written is no reason to fail a build.
        let _ = match self.0.as_ref() {
            Some(mut file) => file.write_all(line.as_bytes()),
            None => io::stderr().write_all(line.as_bytes()),
        };
    }

    fn flush(&self) {}
}
