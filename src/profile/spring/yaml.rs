//! Flattens YAML to dotted keys, as Spring does.

use std::collections::{HashMap, HashSet};

use saphyr_parser::{Event, Parser, ScalarStyle, StrInput};

use super::document::{Document, Entry};

/// Stands for `@` while parsing: an unquoted `@maven.token@` is not YAML until Maven replaces it.
const AT: &str = "\u{e000}";
const MAX_DEPTH: usize = 50;
/// The bytes that flattening may copy, which bounds what aliases can expand to.
const BUDGET: usize = 64 << 20;

/// A scalar, with its key counted from some node above it.
#[derive(Clone)]
struct Leaf {
    /// The length of the key's first part, by which `<<` merges.
    head: usize,
    entry: Entry,
}

struct Flattener<'a> {
    parser: Parser<'a, StrInput<'a>>,
    file: &'a str,
    line: usize,
    anchors: HashMap<usize, Vec<Leaf>>,
    spent: usize,
}

pub fn parse(text: &str, file: &str) -> Result<Vec<Document>, String> {
    let text = text.replace('@', AT);
    let parser = Parser::new_from_str(&text);
    let mut flattener = Flattener { parser, file, line: 1, anchors: HashMap::new(), spent: 0 };
    let mut documents = Vec::new();
    loop {
        match flattener.next()? {
            Event::StreamEnd => return Ok(documents),
            Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd => {}
            event => {
                let mut document = Document::default();
                for Leaf { entry, .. } in flattener.node(event, 0)? {
                    if entry.key.is_empty() && !entry.text.is_empty() {
                        let cause = "this is text, not keys; YAML has `key: value`, with a space";
                        return Err(format!("{}: {cause}", entry.origin));
                    }
                    document.add(entry);
                }
                documents.push(document);
            }
        }
    }
}

impl<'a> Flattener<'a> {
    fn next(&mut self) -> Result<Event<'a>, String> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => {
                self.line = span.start.line();
                Ok(event)
            }
            Some(Err(error)) => {
                self.line = error.marker().line();
                // What follows the colon is quoted from the file.
                let cause = error.info().split(": `").next().unwrap_or_default();
                Err(self.fault(&format!("this is not valid YAML: {cause}")))
            }
            None => Err(self.fault("the file ends too early")),
        }
    }

    fn fault(&self, cause: &str) -> String {
        format!("{}:{}: {cause}", self.file, self.line)
    }

    fn node(&mut self, event: Event<'a>, depth: usize) -> Result<Vec<Leaf>, String> {
        if depth > MAX_DEPTH {
            return Err(self.fault(&format!("keys nest over {MAX_DEPTH} deep")));
        }
        let (anchor, leaves) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                let text = text.replace(AT, "@");
                let is_typed = style == ScalarStyle::Plain && tag.is_none_or(|t| t.suffix != "str");
                let is_float = is_typed && text.contains('.') && text.parse::<f64>().is_ok();
                let text = if is_typed { typed(text) } else { text };
                let origin = format!("{}:{}", self.file, self.line);
                let entry = Entry { key: String::new(), text, origin, is_float };
                (anchor, vec![Leaf { head: 0, entry }])
            }
            Event::SequenceStart(anchor, _) => {
                let mut leaves = Vec::new();
                for (index, item) in self.items(depth)?.into_iter().enumerate() {
                    leaves.extend(under(&format!("[{index}]"), item));
                }
                (anchor, leaves)
            }
            Event::MappingStart(anchor, _) => (anchor, self.mapping(depth)?),
            Event::Alias(anchor) => (0, self.anchors.get(&anchor).cloned().unwrap_or_default()),
            _ => return Err(self.fault("this is not valid YAML")),
        };
        self.spend(leaves.iter().map(|l| l.entry.key.len() + l.entry.text.len() + 200).sum())?;
        if anchor != 0 {
            self.anchors.insert(anchor, leaves.clone());
        }
        Ok(leaves)
    }

    fn spend(&mut self, bytes: usize) -> Result<(), String> {
        self.spent = self.spent.saturating_add(bytes);
        if self.spent > BUDGET {
            return Err(self.fault("the file's keys and aliases expand to too much"));
        }
        Ok(())
    }

    fn items(&mut self, depth: usize) -> Result<Vec<Vec<Leaf>>, String> {
        let mut items = Vec::new();
        loop {
            match self.next()? {
                Event::SequenceEnd => return Ok(items),
                event => items.push(self.node(event, depth + 1)?),
            }
        }
    }

    fn mapping(&mut self, depth: usize) -> Result<Vec<Leaf>, String> {
        let (mut own, mut merges) = (Vec::new(), Vec::new());
        let mut lines = HashMap::new();
        loop {
            let event = self.next()?;
            let line = self.line;
            let key = match event {
                Event::MappingEnd => break,
                Event::Scalar(key, ..) => key.replace(AT, "@"),
                // Such as a template's `{{ name }}`, which matters only under a pool's key.
                event => match self.node(event, depth + 1)?.as_slice() {
                    [Leaf { head: 0, entry }] => entry.text.clone(),
                    _ => format!("complex{}", lines.len()),
                },
            };
            if key != "<<"
                && let Some(first) = lines.insert(key.clone(), line)
            {
                let cause = format!(
                    "this repeats the key on line {first}, so Spring Boot would not start; join the two"
                );
                return Err(self.fault(&cause));
            }
            match self.next()? {
                Event::SequenceStart(..) if key == "<<" => merges.extend(self.items(depth)?),
                event if key == "<<" => merges.push(self.node(event, depth + 1)?),
                event => {
                    // An empty value has no place of its own.
                    if matches!(&event, Event::Scalar(text, ..) if text.is_empty()) {
                        self.line = line;
                    }
                    let leaves = self.node(event, depth + 1)?;
                    self.spend(key.len().saturating_mul(leaves.len()))?;
                    own.extend(under(&key, leaves));
                }
            }
        }
        // A merge is shallow: the mapping's own keys win whole, then those merged first.
        let mut taken: HashSet<String> = lines.into_keys().collect();
        let head = |leaf: &Leaf| leaf.entry.key[..leaf.head].to_string();
        let mut leaves = Vec::new();
        for mut merge in merges {
            merge.retain(|leaf| !taken.contains(&head(leaf)));
            taken.extend(merge.iter().map(head));
            leaves.extend(merge);
        }
        leaves.extend(own);
        Ok(leaves)
    }
}

fn under(key: &str, leaves: Vec<Leaf>) -> impl Iterator<Item = Leaf> {
    leaves.into_iter().map(move |Leaf { mut entry, .. }| {
        let dot = if entry.key.is_empty() || entry.key.starts_with('[') { "" } else { "." };
        entry.key = format!("{key}{dot}{}", entry.key);
        Leaf { head: key.len(), entry }
    })
}

/// An unquoted scalar as Spring sees it, under YAML 1.1.
fn typed(text: String) -> String {
    match text.as_str() {
        "~" | "null" | "Null" | "NULL" => String::new(),
        _ => integer(&text).map_or(text, |value| value.to_string()),
    }
}

/// In YAML 1.1, `10_000` is 10000, `010` is 8 and `1:30` is 90.
fn integer(text: &str) -> Option<i64> {
    let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
    if !unsigned.starts_with(|c: char| c.is_ascii_digit()) || unsigned.contains(['-', '+']) {
        return None;
    }
    let digits = unsigned.replace('_', "");
    let size = match digits.as_bytes() {
        [b'0', b'x', ..] => i64::from_str_radix(&digits[2..], 16).ok()?,
        [b'0', b'b', ..] => i64::from_str_radix(&digits[2..], 2).ok()?,
        [b'0', ..] => i64::from_str_radix(&digits, 8).ok()?,
        _ => {
            let mut parts = digits.split(':').map(|part| part.parse::<i64>().ok());
            let first = parts.next()??;
            parts.try_fold(first, |sum, part| {
                sum.checked_mul(60)?.checked_add(part.filter(|&part| part < 60)?)
            })?
        }
    };
    Some(if text.starts_with('-') { -size } else { size })
}
