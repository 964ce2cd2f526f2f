//! Keeps the reports of builds for different machines apart, though they share a profile.

use std::env;

use crate::request::Request;

/// The same for all the ways to spell a target, and for none, which is the host.
pub fn family(triple: Option<&str>) -> String {
    let architecture = triple.and_then(|it| it.split('-').next()).unwrap_or(env::consts::ARCH);
    let library = if triple.is_some_and(|it| it.contains("musl")) { "musl" } else { "gnu" };
    format!("{}-{library}", architecture.replace(|it: char| !it.is_ascii_alphanumeric(), "_"))
}

/// Sends the reports into a folder named after the `family`, within the build's.
pub fn confine_reports(mut request: Request, family: &str) -> Request {
    if let Some(folder) = request.optimization.as_mut().and_then(|it| it.report.as_mut()) {
        *folder = format!("{folder}/{family}");
    }
    request
}
