//! The documents that apply, with the environment above them.

use std::cell::Cell;

use super::document::{Document, Entry};

pub type Env<'a> = &'a dyn Fn(&str) -> Option<String>;

pub struct Config<'a> {
    /// Later documents win.
    pub documents: Vec<Document>,
    env: Env<'a>,
    /// How many placeholders have been met, in all keys together.
    pub placeholders: Cell<usize>,
}

impl<'a> Config<'a> {
    pub fn new(env: Env<'a>) -> Self {
        Self { documents: Vec::new(), env, placeholders: Cell::new(0) }
    }

    pub fn get(&self, name: &str) -> Option<Entry> {
        let written = || self.documents.iter().rev().find_map(|document| document.get(name));
        self.variable(name).or_else(|| written().cloned())
    }

    /// The list from the source that wins. Lists replace each other whole.
    pub fn list(&self, name: &str) -> Vec<Entry> {
        self.lists(name).pop().unwrap_or_default()
    }

    /// The list from each source that has one, the winner last.
    pub fn lists(&self, name: &str) -> Vec<Vec<Entry>> {
        let written = self.documents.iter().map(|d| d.list(name).into_iter().cloned().collect());
        let lists = written.chain([Vec::from_iter(self.variable(name))]);
        lists.filter(|list| !list.is_empty()).collect()
    }

    /// Every key of every document, in its relaxed form.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Entry)> {
        self.documents.iter().flat_map(Document::entries)
    }

    fn variable(&self, name: &str) -> Option<Entry> {
        // Asking the system for such a name can panic.
        if name.is_empty() || name.contains(['=', '\0']) {
            return None;
        }
        let upper = name.to_ascii_uppercase().replace('.', "_");
        [name.to_string(), upper.replace('-', ""), upper.replace('-', "_")].into_iter().find_map(
            |key| {
                let text = (self.env)(&key)?;
                Some(Entry {
                    origin: format!("environment variable {key}"),
                    key,
                    text,
                    is_float: false,
                })
            },
        )
    }
}
