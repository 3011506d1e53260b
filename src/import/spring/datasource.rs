//! The connection pool: `spring.datasource`.

use jiff::SignedDuration;
use regex::{Regex, regex};

use super::binder::{Binder, Setting};
use super::config::Config;
use super::convert::{INT, LONG, LOWER_CASE};
use super::document::relax;
use super::origin::{Origin, Result};

/// A connection pool whose keys are known, each with its default.
#[derive(PartialEq)]
struct Library {
    name: &'static str,
    /// A part of its class's name, in lower case.
    class: &'static str,
    size: (&'static str, i32),
    /// In milliseconds.
    wait: (&'static str, i64),
    /// A newcomer can take a connection that has just been returned, ahead of those who wait.
    lets_newcomers_pass: bool,
}

const HIKARI: &Library = &Library {
    name: "Hikari",
    class: "hikari",
    size: ("spring.datasource.hikari.maximum-pool-size", 10),
    wait: ("spring.datasource.hikari.connection-timeout", 30_000),
    lets_newcomers_pass: true,
};
const DRUID: &Library = &Library {
    name: "Druid",
    class: "druid",
    size: ("spring.datasource.druid.max-active", 8),
    wait: ("spring.datasource.druid.max-wait", -1),
    lets_newcomers_pass: false,
};
const TOMCAT: &Library = &Library {
    name: "Tomcat JDBC",
    class: "tomcat.jdbc",
    size: ("spring.datasource.tomcat.max-active", 100),
    wait: ("spring.datasource.tomcat.max-wait", 30_000),
    lets_newcomers_pass: false,
};
const DBCP2: &Library = &Library {
    name: "DBCP2",
    class: "commons.dbcp2",
    size: ("spring.datasource.dbcp2.max-total", 8),
    wait: ("spring.datasource.dbcp2.max-wait-millis", -1),
    lets_newcomers_pass: false,
};
const LIBRARIES: [&Library; 4] = [HIKARI, DRUID, TOMCAT, DBCP2];

pub fn bind(binder: &mut Binder) -> Result<()> {
    if !binder.wants("permits") && !binder.wants("timeout") {
        // Nothing has to be read then, so a pool that may be another is no error, and stays fair.
        let is_in_use = |it: &&Library| binder.config.origin(&[it.size.0, it.wait.0]).is_some();
        let known = library(binder).ok();
        if let Some(library) =
            known.filter(|it| is_in_use(it) || other_pool(binder.config, it).is_none())
        {
            library.set_fairness_and_key(binder);
        }
        return Ok(());
    }
    let (library, config) = (library(binder)?, binder.config);
    let size = binder.bind_for("permits", library.size.0, INT, library.size.1)?;
    let wait = binder.bind_for("timeout", library.wait.0, LONG, library.wait.1)?;

    // Keys elsewhere may or may not be bound by Java code, so a default would be a guess.
    let sizes = regex!("(poolsize|max(active|total|size|connections)|activeconnections)$");
    let waits = regex!("((connection|checkout|wait)timeout|maxwait|maxwaitmillis)$");
    let is_in_use = config.origin(&[size.name, wait.name]).is_some();
    let other_pool = other_pool(config, library).filter(|_| !is_in_use);
    let other_size = other_key(config, library, sizes).filter(|_| binder.wants("permits"));
    let other_wait = other_key(config, library, waits).filter(|_| !is_in_use);
    // DBCP2 also takes its wait as a duration, which is not read.
    let as_duration = config.origin(&["spring.datasource.dbcp2.max-wait"]);
    let other_wait = other_wait.or(as_duration.filter(|_| library == DBCP2));
    let doubt = |key, is_set: bool, other: Option<Origin>| {
        other.or(other_pool.clone()).filter(|_| binder.wants(key) && !is_set)
    };
    let size_doubt = doubt("permits", size.is_set(), other_size.clone());
    match (size_doubt, doubt("timeout", wait.is_set(), other_wait)) {
        (Some(origin), Some(_)) => return unreadable(&origin, "`permits` and `timeout`"),
        (Some(origin), None) => return unreadable(&origin, "`permits`"),
        (None, Some(origin)) => return unreadable(&origin, "`timeout`"),
        (None, None) => {}
    }
    if let Some(origin) = other_size {
        binder.note(&origin, format!("this is not read; the resource is {}'s pool", library.name));
    }
    binder.note_strays(&[size.name, wait.name], |key| library.owns(key) && sizes.is_match(key));

    if size.value < 1 {
        return size.refuse(format!("is {}; make it at least 1, or give `permits`", size.value));
    }
    library.set_fairness_and_key(binder);
    binder.set("permits", size.value, &library.origin(&size));
    let millis = match (library, wait.value) {
        (HIKARI, 0) => i32::MAX.into(),
        (HIKARI, short @ ..250) => {
            let cause = "so Hikari cannot create the pool; make it at least 250";
            return wait.refuse(format!("is {short} milliseconds, {cause}"));
        }
        (DBCP2, 0) | (_, 1..) => wait.value,
        // Tasks wait without a limit.
        _ => return Ok(()),
    };
    binder.set_time("timeout", SignedDuration::from_millis(millis), &library.origin(&wait));
    Ok(())
}

impl Library {
    /// Sets what follows from the library alone.
    fn set_fairness_and_key(&self, binder: &mut Binder) {
        binder.reading.size_key = Some(self.size.0);
        if self.lets_newcomers_pass {
            binder.set("fair", false, &Origin::Default);
        }
    }

    /// Whether this relaxed key is directly under its prefix.
    fn owns(&self, key: &str) -> bool {
        parent(key) == parent(self.size.0)
    }

    fn origin<T>(&self, setting: &Setting<T>) -> Origin {
        let is_own_default = !setting.is_set() && self != HIKARI;
        if is_own_default { Origin::Library(self.name) } else { setting.origin.clone() }
    }
}

/// The one that `type` names. With no type, Druid's starter takes over, and else Hikari.
fn library(binder: &Binder) -> Result<&'static Library> {
    let class = binder.bind("spring.datasource.type", LOWER_CASE, String::new())?;
    if !class.value.is_empty() {
        let named = LIBRARIES.into_iter().find(|library| class.value.contains(library.class));
        return named.map_or_else(|| unreadable(&class.origin, "`permits` and `timeout`"), Ok);
    }
    let sized = |library: &Library| binder.config.origin(&[library.size.0]);
    let druid = binder.config.find(|key, _| key.starts_with("spring.datasource.druid."));
    match (sized(DRUID).or(druid), sized(HIKARI)) {
        (Some(druid), Some(hikari)) => druid.refuse(format!(
            "this is for Druid, and {hikari} is for Hikari; set `spring.datasource.type`, or give \
             `permits` and `timeout`"
        )),
        (Some(_), None) => Ok(DRUID),
        (None, _) => Ok(HIKARI),
    }
}

/// A sign that another library makes the connections.
fn other_pool(config: &Config, library: &Library) -> Option<Origin> {
    let pools =
        regex!("hikari|druid|tomcat|dbcp|c3p0|r2dbc|ucp|agroal|atomikos|bonecp|vibur|jndiname");
    let names_other =
        |text: &str| pools.find_iter(text).any(|pool| !library.class.contains(pool.as_str()));
    let written = config.find(|key, entry| {
        let is_class = regex!("(type|class|classname)$").is_match(key);
        // Loggers and meters are named after libraries, in use or not.
        !regex!(r"^(logging|management)\.").is_match(key)
            && names_database(key)
            && (names_other(key) || is_class && names_other(&relax(&entry.text)))
    });
    // These may be set in the environment, whose keys cannot be listed.
    let mut names = vec!["spring.datasource.jndi-name", "spring.r2dbc.url"];
    names.extend(LIBRARIES.iter().filter(|other| **other != library).map(|other| other.size.0));
    written.or_else(|| config.origin(&names))
}

/// A key with such an ending that seems to be for a pool of database connections.
fn other_key(config: &Config, library: &Library, ending: &Regex) -> Option<Origin> {
    let urls = config.entries().filter(|(key, entry)| {
        entry.text.starts_with("jdbc:") || key.ends_with("jdbcurl") || key.contains("driverclass")
    });
    let sources: Vec<_> = urls.take(100).map(|(key, _)| format!("{}.", parent(key))).collect();
    let is_for_database = |key: &str| {
        names_database(key)
            || key.split('.').any(|part| part.ends_with("db") && !part.contains("mongo"))
            || sources.iter().any(|source| key.starts_with(source))
            || key.ends_with("maximumpoolsize") && !regex!("thread|exec|async|task").is_match(key)
    };
    let is_ignored = |key: &str| library.owns(key) || key.contains("cache");
    config.find(|key, _| ending.is_match(key) && !is_ignored(key) && is_for_database(key))
}

fn names_database(key: &str) -> bool {
    regex!("datasource|database|jdbc|hibernate|hikari|druid|dbcp|c3p0|r2dbc").is_match(key)
        || regex!("mysql|mariadb|postgres|oracle|sqlserver").is_match(key)
}

fn unreadable<T>(origin: &Origin, keys: &str) -> Result<T> {
    origin.refuse(format!(
        "this points to a connection pool whose settings cannot be read from the files; give \
         {keys} beside `from`, or describe the resource without `from`"
    ))
}

fn parent(key: &str) -> &str {
    key.rsplit_once('.').map_or("", |(parent, _)| parent)
}
