//! The connection pool: `spring.datasource.hikari`.

use jiff::SignedDuration;

use super::binder::{Binder, Setting};
use super::convert::{int, long};

const SIZE: &str = "spring.datasource.hikari.maximum-pool-size";
const TIMEOUT: &str = "spring.datasource.hikari.connection-timeout";
const CANNOT: &str = "so Hikari cannot create the pool";

pub fn bind(binder: &mut Binder) -> Result<(), String> {
    if let Some(Setting { value, origin }) = binder.bind_for("permits", SIZE, int, 10)? {
        if value < 1 {
            return Err(format!("{origin}: `{SIZE}` is {value}, {CANNOT}; make it at least 1"));
        }
        binder.set("permits", value, &origin);
    }
    if let Some(Setting { value, origin }) = binder.bind_for("timeout", TIMEOUT, long, 30_000)? {
        let millis = match value {
            0 => i32::MAX.into(),
            250.. => value,
            _ => {
                return Err(format!(
                    "{origin}: `{TIMEOUT}` is {value} milliseconds, {CANNOT}; make it at least 250"
                ));
            }
        };
        binder.set_duration(
            "timeout",
            &Setting { value: SignedDuration::from_millis(millis), origin },
        );
    }
    if binder
        .config
        .get("spring.datasource.type")
        .is_some_and(|entry| !entry.text.contains("Hikari"))
    {
        binder.note_key(
            "spring.datasource.type",
            "names another pool than Hikari, whose keys are not read",
        );
    }
    binder.note_strays(&[SIZE, TIMEOUT], |key| {
        let sizes = [".maximumpoolsize", ".maxpoolsize", ".maxactive"];
        key.contains("datasource") && sizes.iter().any(|size| key.ends_with(size))
    });
    Ok(())
}
