//! Tomcat's request threads: `server.tomcat`.

use super::binder::{Binder, DEFAULT, Setting};
use super::convert::int;
use super::document::{Entry, relax};

const MAX: &str = "server.tomcat.threads.max";
const MIN_SPARE: &str = "server.tomcat.threads.min-spare";
const QUEUE: &str = "server.tomcat.threads.max-queue-capacity";
const CONNECTIONS: &str = "server.tomcat.max-connections";
const LEGACY_MAX: &str = "server.tomcat.max-threads";
const LEGACY_MIN_SPARE: &str = "server.tomcat.min-spare-threads";

pub fn bind(binder: &mut Binder) -> Result<(), String> {
    if binder.virtual_threads()?.is_none() {
        pool(binder)?;
    } else {
        if let Some(connections) = positive(binder, "max", CONNECTIONS, 8192)? {
            binder.set_limit("max", &connections);
        }
        // At its limit Tomcat stops accepting, and clients wait.
        binder.set("reject", "block", DEFAULT);
    }
    shutdown(binder)?;
    let is_other_server =
        |key: &str| key.starts_with("server.jetty.") || key.starts_with("server.undertow.");
    if let Some((_, entry)) = binder.config.entries().find(|(key, _)| is_other_server(key)) {
        binder.note(format!(
            "{}: this configures another server, so Tomcat may not be in use.",
            entry.origin
        ));
    }
    let known = [MAX, MIN_SPARE, QUEUE, CONNECTIONS];
    binder.note_strays(&known, |key| key.starts_with("server.tomcat.threads."));
    Ok(())
}

fn pool(binder: &mut Binder) -> Result<(), String> {
    let core = positive(binder, "core", MIN_SPARE, 10)?;
    let max = positive(binder, "max", MAX, 200)?;
    if let Some(core) = core {
        let core = max.as_ref().filter(|max| max.value < core.value).unwrap_or(&core);
        binder.set("core", core.value, &core.origin);
    }
    if let Some(max) = max {
        binder.set_limit("max", &max);
        // The limit is not the pool's, so trouble in it is no error.
        if let Ok(Setting { value, origin }) = binder.bind(CONNECTIONS, int, i32::MAX)
            && (1..max.value).contains(&value)
        {
            binder.note(format!(
                "{origin}: `{CONNECTIONS}` lets only {value} HTTP/1 requests run at once; give \
                 `max={value}` to model that."
            ));
        }
    }
    if let Some(queue) = positive(binder, "queue", QUEUE, i32::MAX)? {
        binder.set_limit("queue", &queue);
        binder.note_key("server.tomcat.accept-count", "is the TCP backlog, not the pool's queue");
    }
    for (key, text) in
        [("keep_alive", "1m"), ("core_timeout", "false"), ("prestart", "true"), ("reject", "abort")]
    {
        binder.set(key, text, DEFAULT);
    }
    for (key, legacy, current) in [("max", LEGACY_MAX, MAX), ("core", LEGACY_MIN_SPARE, MIN_SPARE)]
    {
        if binder.wants(key) {
            let remark = format!(
                "is ignored since Spring Boot 2.5, and here; write `{current}`, or give `{key}` \
                 for an older version"
            );
            binder.note_key(legacy, &remark);
        }
    }
    Ok(())
}

/// Spring Boot passes on only values above 0.
fn positive(
    binder: &mut Binder,
    key: &str,
    name: &str,
    default: i32,
) -> Result<Option<Setting<i32>>, String> {
    Ok(binder.bind_for(key, name, int, default)?.map(|setting| {
        if setting.value > 0 {
            return setting;
        }
        binder.note(format!("{}: `{name}` is ignored, as it is not above 0.", setting.origin));
        Setting::default(default)
    }))
}

fn shutdown(binder: &mut Binder) -> Result<(), String> {
    let graceful = binder.bind_for("shutdown", "server.shutdown", is_graceful, true)?;
    match graceful.unwrap_or(Setting::default(true)) {
        Setting { value: true, origin } => {
            binder.set("shutdown", "drain", &origin);
            if binder.wants("await") {
                binder.set_duration("await", &binder.phase_timeout()?);
            }
        }
        Setting { value: false, origin } => {
            binder.set("shutdown", "now", &origin);
            binder.set("await", "5s", DEFAULT);
        }
    }
    Ok(())
}

fn is_graceful(entry: &Entry) -> Result<bool, &'static str> {
    match relax(&entry.text).as_str() {
        "graceful" | "" => Ok(true),
        "immediate" => Ok(false),
        _ => Err("must be graceful or immediate"),
    }
}
