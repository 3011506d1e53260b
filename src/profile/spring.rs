//! What `from` brings to a pool or a resource, and where each value came from.

use std::path::PathBuf;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::error::{Error, Under, refuse};
use super::reader::read;
use super::schema::written;
use crate::import::spring::{self, Reading, Target};
use crate::plan::{Pool, Source};
use crate::policy::UNBOUNDED;

#[derive(Default)]
pub struct Remarks {
    pub sources: Vec<Source>,
    pub spring_keys: Vec<(String, &'static str)>,
    pub notes: Vec<String>,
}

impl Remarks {
    pub(super) fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }

    pub fn source(&mut self, key: &str) -> Option<&mut Source> {
        self.sources.iter_mut().find(|source| source.key == key)
    }

    /// Replaces the `from` of the table at this path with the values of its files, and gives what
    /// else they say. Keys beside `from` win.
    pub fn import<Table: Serialize + DeserializeOwned>(
        &mut self,
        table: &mut Table,
        path: &str,
        target: Target,
    ) -> Result<Reading, Error> {
        let mut keys = written(table);
        let given: Vec<String> = keys.keys().cloned().collect();
        let (from, profiles): (PathBuf, _) = match (keys.remove("from"), keys.remove("profile")) {
            (None, None) => return Ok(Reading::default()),
            (None, Some(_)) => return refuse("`profile` needs `from`").under("profile"),
            (Some(from), list) => {
                (read(&from)?, list.as_ref().map(read::<Vec<String>>).transpose()?)
            }
        };
        let profiles = profiles.filter(|list| !list.is_empty()).map(|list| list.join(","));
        let given: Vec<&str> = given.iter().map(String::as_str).collect();
        let environment = |name: &str| std::env::var(name).ok();
        let reading = spring::read(&from, profiles.as_deref(), target, &given, &environment);
        let mut reading = reading.or_else(refuse).under("from")?;
        for spring::Value { key, text, origin } in reading.values.drain(..) {
            keys.insert(key.into(), text.clone().into());
            self.sources.push(Source { key: format!("{path}.{key}"), value: text, origin });
        }
        reading.notes.drain(..).for_each(|note| self.note(note));
        *table = read(&keys.into())?;
        Ok(reading)
    }

    /// Applies Tomcat's `max-connections`, which becomes the origin of each size that it changes.
    pub fn cap(&mut self, pool: &mut Pool, path: &str, limit: u32, origin: &str) {
        let sizes = |pool: &Pool| {
            [("core", pool.rules.core), ("max", pool.rules.max), ("queue", pool.rules.queue)]
        };
        let old = sizes(pool);
        pool.limit_connections(limit);
        for (key, size) in sizes(pool).into_iter().filter(|size| !old.contains(size)) {
            let value = if size == UNBOUNDED { "unbounded".into() } else { size.to_string() };
            let source = Source { key: format!("{path}.{key}"), value, origin: origin.into() };
            match self.source(&source.key) {
                Some(listed) => *listed = source,
                None => self.sources.push(source),
            }
            self.note(format!(
                "{origin}: `max-connections` lets only {limit} requests into Tomcat's pool, and \
                 the rest wait outside. To try another limit, set SERVER_TOMCAT_MAXCONNECTIONS."
            ));
        }
    }
}
