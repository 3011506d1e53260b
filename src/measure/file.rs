//! The JSON of a saved result. All but the repeats passes through a `Value`, where a report adds
//! sentences and a migration edits keys. The repeats are too large for that, as are their sums.

use jiter::{Jiter, JiterResult, Peek};
use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Serialize};
use serde_json::{Result, Value};

use crate::plan::limits;

/// Each level of steps is a table in a list. The rest is room for the keys around them.
const DEEPEST: i64 = 2 * limits::NESTING as i64 + 16;
/// A `Value` takes a hundred bytes of memory and more, however short its text. So a file may have
/// this many, and one more for each so many bytes, which is denser than any run writes them.
const LOOSE_VALUES: usize = 1_000_000;
const BYTES_A_VALUE: usize = 10;

#[derive(Serialize, Deserialize)]
pub struct SavedResults<Repeat> {
    #[serde(flatten)]
    pub keys: Value,
    pub entries: Vec<SavedEntry<Repeat>>,
}

#[derive(Serialize, Deserialize)]
pub struct SavedEntry<Repeat> {
    #[serde(flatten)]
    pub keys: Value,
    pub repeats: Vec<Repeat>,
}

/// A profile may nest deeper than serde_json's own limit, so ours guards the stack in its place.
pub(super) fn parse<Repeat: DeserializeOwned>(text: &str) -> Result<SavedResults<Repeat>> {
    let (mut bytes, mut depth, mut is_quoted) = (text.bytes(), 0, false);
    while let Some(byte) = bytes.next() {
        match byte {
            b'\\' => _ = bytes.next(),
            b'"' => is_quoted = !is_quoted,
            _ if is_quoted => {}
            b'[' | b'{' if depth == DEEPEST => {
                return Err(Error::custom("it is nested too deeply"));
            }
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth -= 1,
            _ => {}
        }
    }
    let most = LOOSE_VALUES + text.len() / BYTES_A_VALUE;
    let mut json = Jiter::new(text.as_bytes());
    let count = json.peek().and_then(|first| loose_values(&mut json, first, Place::Top));
    if count.map_err(Error::custom)? > most {
        return Err(Error::custom(format!(
            "its settings and figures are past the limit of {most} values for a file of this size"
        )));
    }
    let mut reader = serde_json::Deserializer::from_str(text);
    reader.disable_recursion_limit();
    SavedResults::deserialize(&mut reader)
}

#[derive(Clone, Copy)]
enum Place {
    Top,
    Entry,
    Repeat,
    Loose,
}

/// Counts what will be held as a `Value`, without holding any of it.
fn loose_values(json: &mut Jiter, first: Peek, place: Place) -> JiterResult<usize> {
    let mut count = 1;
    if first == Peek::Array {
        let mut next = json.known_array()?;
        while let Some(item) = next {
            // serde would take a list for a repeat's fields in order, and the figures are first.
            let place = if item == Peek::Object { place } else { Place::Loose };
            count += loose_values(json, item, place)?;
            next = json.array_step()?;
        }
    } else if first == Peek::Object {
        let inside = |key: &str| match (place, key) {
            (Place::Top, "entries") => Some(Place::Entry),
            (Place::Entry, "repeats") => Some(Place::Repeat),
            (Place::Repeat, key) if key != "figures" => None,
            _ => Some(Place::Loose),
        };
        let mut next = json.known_object()?.map(inside);
        while let Some(place) = next {
            let value = json.peek()?;
            count += match place {
                Some(place) => loose_values(json, value, place)?,
                None => json.known_skip(value).map(|()| 0)?,
            };
            next = json.next_key()?.map(inside);
        }
    } else {
        json.known_skip(first)?;
    }
    Ok(count)
}
