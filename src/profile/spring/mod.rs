//! A pool's settings, as Spring Boot would read them. `docs/spring.md` has the rules.
//!
//! These files hold passwords. A message may quote the text of the pool's own keys, as written,
//! and may name files, lines and profiles. It never quotes what a placeholder resolved to.

mod binder;
mod config;
mod convert;
mod document;
mod executor;
mod expression;
mod files;
mod hikari;
mod location;
mod placeholder;
mod profiles;
mod properties;
#[cfg(test)]
mod tests;
mod tomcat;
mod yaml;

use std::path::Path;

use binder::Binder;

#[derive(Clone, Copy, Debug)]
pub enum Target {
    TaskExecutor,
    Tomcat,
    Hikari,
}

/// A profile key with its value in a profile's syntax.
#[derive(Debug)]
pub struct Value {
    pub key: &'static str,
    pub text: String,
    pub origin: String,
}

#[derive(Debug, Default)]
pub struct Reading {
    pub values: Vec<Value>,
    pub notes: Vec<String>,
    pub virtual_threads: bool,
}

/// Reads every setting of `target` but those `given` beside `from`.
/// `profile` lists the active Spring profiles, with `,` or `+` between them.
pub fn read(
    path: &Path,
    profile: Option<&str>,
    target: Target,
    given: &[&str],
    env: &dyn Fn(&str) -> Option<String>,
) -> Result<Reading, String> {
    let (config, notes) = files::load(path, profile, env)?;
    let mut binder = Binder::new(&config, given, notes);
    match target {
        Target::TaskExecutor => executor::bind(&mut binder)?,
        Target::Tomcat => tomcat::bind(&mut binder)?,
        Target::Hikari => hikari::bind(&mut binder)?,
    }
    Ok(binder.finish())
}
