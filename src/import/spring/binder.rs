//! Binds Spring's keys to typed settings, and collects the reading.

use jiff::SignedDuration;

use super::config::Config;
use super::convert::{BOOLEAN, DURATION, Type};
use super::origin::{Origin, Result};
use super::{placeholder, slips};
use crate::workload::Nanos;

const VIRTUAL_THREADS: &str = "spring.threads.virtual.enabled";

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
    /// Tomcat's `max-connections`, and its origin.
    pub connections: Option<(u32, String)>,
    /// The key that sizes the connection pool, if its library is known.
    pub size_key: Option<Name>,
}

/// One of Spring's keys, as opposed to a profile's.
pub type Name = &'static str;

pub struct Setting<T> {
    pub name: Name,
    pub value: T,
    pub origin: Origin,
}

/// Reads one kind of pool.
type Bind = fn(&mut Binder) -> Result<()>;

pub struct Binder<'a> {
    pub config: &'a Config<'a>,
    given: &'a [&'a str],
    pub reading: Reading,
    /// Some setting is given, or is not Spring Boot's default.
    pub is_configured: bool,
}

impl Reading {
    /// Whether both describe the same pool, wherever its values come from.
    pub(super) fn agrees(&self, other: &Self) -> bool {
        let [own, others] = [self, other].map(|reading| {
            let values: Vec<_> = reading.values.iter().map(|v| (v.key, &v.text)).collect();
            (values, reading.virtual_threads, reading.connections.as_ref().map(|(limit, _)| limit))
        });
        own == others
    }
}

impl<T> Setting<T> {
    pub fn default(name: Name, value: T) -> Self {
        Self { name, value, origin: Origin::Default }
    }

    pub fn is_set(&self) -> bool {
        self.origin != Origin::Default
    }

    pub fn refuse(&self, cause: impl AsRef<str>) -> Result<()> {
        self.origin.refuse(format!("`{}` {}", self.name, cause.as_ref()))
    }
}

impl<'a> Binder<'a> {
    pub fn run(config: &'a Config<'a>, given: &'a [&'a str], pool: Bind) -> Result<Reading> {
        let reading = Reading { notes: config.notes.clone(), ..Reading::default() };
        let mut binder = Self { config, given, reading, is_configured: false };
        pool(&mut binder)?;
        if !binder.is_configured {
            let note = "The Spring files set nothing for this pool under the active profiles, so \
                it has Spring Boot's defaults. A pool built in Java code does not show in them.";
            binder.reading.notes.push(note.into());
        }
        Ok(binder.reading)
    }

    /// Whether this profile key is left to the files.
    pub fn wants(&self, key: &str) -> bool {
        // With virtual threads on, `threads` counts the carriers.
        let by_threads = !self.reading.virtual_threads
            && matches!(key, "core" | "max")
            && self.given.contains(&"threads");
        !by_threads && !self.given.contains(&key)
    }

    /// The setting behind a profile key. If that key was given, the files' value is not read.
    pub fn bind_for<T>(&self, key: &str, name: Name, kind: Type<T>, or: T) -> Result<Setting<T>> {
        if self.wants(key) { self.bind(name, kind, or) } else { Ok(Setting::default(name, or)) }
    }

    pub fn bind<T>(&self, name: Name, kind: Type<T>, or: T) -> Result<Setting<T>> {
        let Some(written) = self.config.get(name) else {
            return slips::check_shape(self.config, name).map(|()| Setting::default(name, or));
        };
        let what = format!("`{name}`{}", quote(&written.text));
        let entry = placeholder::resolve(&written, &what, self.config)?;
        let cause = match (kind.parse)(&entry) {
            _ if entry.text.is_empty() && kind.is_nullable => {
                return Ok(Setting::default(name, or));
            }
            Some(value) => return Ok(Setting { name, value, origin: entry.origin }),
            None => kind.refusal(&entry.text),
        };
        let see = (entry.origin != written.origin).then(|| format!(" (see {})", entry.origin));
        written.origin.refuse(format!("{what} {cause}{}", see.unwrap_or_default()))
    }

    /// Where an auto-configuration is switched off whose name contains one of these.
    pub fn exclusion(&self, classes: &[&str]) -> Option<Origin> {
        let mut excluded = self.config.list("spring.autoconfigure.exclude").into_iter();
        Some(excluded.find(|entry| classes.iter().any(|class| entry.text.contains(class)))?.origin)
    }

    /// How long a graceful stop may take.
    pub fn phase_timeout(&self) -> Result<Setting<SignedDuration>> {
        let name = "spring.lifecycle.timeout-per-shutdown-phase";
        self.bind_for("await", name, DURATION, SignedDuration::from_secs(30))
    }

    /// Reads whether virtual threads are on, unless that is decided already.
    pub fn virtual_threads(&mut self) -> Result<bool> {
        if !self.reading.virtual_threads {
            let Setting { value, origin, .. } = self.bind(VIRTUAL_THREADS, BOOLEAN, false)?;
            if value {
                (self.reading.virtual_threads, self.is_configured) = (true, true);
                let note = "virtual threads are on, so this is a `virtual` pool, and its `threads` \
                    are carriers. For Java below 21, set SPRING_THREADS_VIRTUAL_ENABLED=false";
                self.note(&origin, note);
            }
        }
        Ok(self.reading.virtual_threads)
    }

    pub fn set(&mut self, key: &'static str, text: impl ToString, origin: &Origin) {
        self.is_configured |= *origin != Origin::Default || !self.wants(key);
        if self.wants(key) {
            let (text, origin) = (text.to_string(), origin.to_string());
            self.reading.values.push(Value { key, text, origin });
        }
    }

    pub fn set_all(&mut self, values: &[(&'static str, &str)], origin: &Origin) {
        values.iter().for_each(|(key, text)| self.set(key, text, origin));
    }

    /// Java's largest int stands for no limit.
    pub fn set_limit(&mut self, key: &'static str, limit: &Setting<i32>) {
        match limit.value {
            i32::MAX => self.set(key, "unbounded", &limit.origin),
            value => self.set(key, value.max(0), &limit.origin),
        }
    }

    pub fn set_time(&mut self, key: &'static str, time: SignedDuration, origin: &Origin) {
        let nanos = time.as_nanos().clamp(0, Nanos::LONGEST.0.into());
        self.set(key, Nanos(nanos as u64).exact(), origin);
    }

    pub fn note(&mut self, origin: &Origin, remark: impl AsRef<str>) {
        self.reading.notes.push(origin.note(remark));
    }

    /// Adds a note if the key is there, whatever its value.
    pub fn note_key(&mut self, name: &str, remark: &str) {
        if let Some(origin) = self.config.origin(&[name]) {
            self.note(&origin, format!("`{name}` {remark}"));
        }
    }

    pub fn note_strays(&mut self, names: &[&str], is_suspect: impl Fn(&str) -> bool) {
        let names = [names, &[VIRTUAL_THREADS]].concat();
        self.reading.notes.extend(slips::strays(self.config, &names, is_suspect));
    }
}

/// A key's own text, unless it may have run on into the next line's.
fn quote(text: &str) -> String {
    let longest = if text.contains(char::is_whitespace) { 10 } else { 60 };
    let is_safe = text.len() <= longest && !text.contains(|c: char| c == '=' || c.is_control());
    if is_safe && !text.is_empty() { format!(" (`{text}`)") } else { String::new() }
}
