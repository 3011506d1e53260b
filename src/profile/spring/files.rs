//! Loads the documents that apply, in Spring Boot's order of precedence.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};

use super::config::{Config, Env};
use super::document::{Document, Entry};
use super::location::{Location, Syntax};
use super::placeholder::resolve_list;
use super::profiles::{self, Profiles};
use super::{properties, yaml};

/// Of all the files together.
const MAX_BYTES: u64 = 3 << 20;
const MAX_FILES: usize = 100;
const MAX_DOCUMENTS: usize = 1_000;
const MAX_IMPORTS: usize = 200;

/// Returns the configuration, and notes on how it was put together.
pub fn load<'a>(
    path: &Path,
    profile: Option<&str>,
    env: Env<'a>,
) -> Result<(Config<'a>, Vec<String>), String> {
    let shown = path.display();
    let metadata = fs::metadata(path).map_err(|error| format!("cannot read {shown}: {error}"))?;
    let (location, implied) = Location::around(path)
        .filter(|_| metadata.is_file())
        .ok_or(format!("{shown} is not a file that ends in .yml, .yaml or .properties"))?;
    let asked = profile.unwrap_or_default().split([',', '+']).map(str::trim);
    let mut asked: Vec<String> = asked.filter(|name| !name.is_empty()).map(String::from).collect();
    let mut notes = Vec::new();
    if let Some(name) = implied.filter(|name| !asked.contains(name)) {
        notes.push(format!("The file's name activates the Spring profile `{name}`."));
        asked.push(name);
    }

    // As in Spring Boot, what applies under any profile decides which profiles are active.
    let common = Loader::run(&location, None, env)?;
    let profiles = Profiles::select(&asked, &common.config, &mut notes)?;
    let loader = Loader::run(&location, Some(profiles), env)?;
    notes.extend(loader.notes);
    for name in loader.profiles.iter().flat_map(|profiles| &profiles.unused) {
        notes.push(format!(
            "No file or document is for the Spring profile `{name}`; check its spelling."
        ));
    }
    if env("SPRING_APPLICATION_JSON").is_some() {
        notes.push("SPRING_APPLICATION_JSON is set, and is not read.".into());
    }
    Ok((loader.config, notes))
}

struct Loader<'a> {
    config: Config<'a>,
    /// With none, only what applies under any profile is loaded.
    profiles: Option<Profiles>,
    root: PathBuf,
    loaded: HashSet<PathBuf>,
    bytes: u64,
    imports: usize,
    notes: Vec<String>,
}

impl<'a> Loader<'a> {
    fn run(location: &Location, profiles: Option<Profiles>, env: Env<'a>) -> Result<Self, String> {
        let mut loader = Self {
            config: Config::new(env),
            profiles,
            root: location.root().into(),
            loaded: HashSet::new(),
            bytes: 0,
            imports: 0,
            notes: Vec::new(),
        };
        loader.load_family(location, false)?;
        Ok(loader)
    }

    fn load_family(&mut self, location: &Location, under_profile: bool) -> Result<(), String> {
        for (path, syntax) in location.files(None) {
            self.load_file(&path, syntax, under_profile)?;
        }
        for name in self.profiles.as_ref().map(|p| p.active.clone()).unwrap_or_default() {
            for (path, syntax) in location.files(Some(&name)) {
                self.profiles.iter_mut().for_each(|p| p.unused.retain(|unused| *unused != name));
                self.load_file(&path, syntax, true)?;
            }
        }
        Ok(())
    }

    fn load_file(
        &mut self,
        path: &Path,
        syntax: Syntax,
        under_profile: bool,
    ) -> Result<(), String> {
        if !self.loaded.insert(fs::canonicalize(path).unwrap_or(path.into())) {
            return Ok(());
        }
        for document in self.parse(path, syntax)? {
            let under_profile = under_profile || !profiles::profile_condition(&document).is_empty();
            let applies = match &mut self.profiles {
                Some(profiles) => profiles.admit(&document, &self.config, &mut self.notes)?,
                None => !profiles::is_conditional(&document),
            };
            if !applies {
                continue;
            }
            if let Some(profiles) = self.profiles.as_ref().filter(|_| under_profile) {
                profiles.check_settled(&document, &self.config)?;
            }
            let imports: Vec<Entry> =
                document.list("spring.config.import").into_iter().cloned().collect();
            self.config.documents.push(document);
            for import in imports {
                self.import(&import, path, under_profile)?;
            }
        }
        Ok(())
    }

    fn parse(&mut self, path: &Path, syntax: Syntax) -> Result<Vec<Document>, String> {
        let name = path.strip_prefix(&self.root).unwrap_or(path).display().to_string();
        let mut bytes = Vec::new();
        File::open(path)
            .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
            .map_err(|error| format!("cannot read {}: {error}", path.display()))?;
        self.bytes += bytes.len() as u64;
        if self.bytes > MAX_BYTES || self.loaded.len() > MAX_FILES {
            let megabytes = MAX_BYTES >> 20;
            return Err(format!(
                "{name}: Spring files are limited to {MAX_FILES} and {megabytes} MB in all"
            ));
        }
        let (text, ..) = encoding_rs::UTF_8.decode(&bytes);
        // Any bytes make valid properties, so a binary file would otherwise give the defaults.
        if let Some(index) = text.lines().position(|line| line.contains('\0')) {
            return Err(format!("{name}:{}: this is not text; save the file as UTF-8", index + 1));
        }
        let documents = match syntax {
            Syntax::Yaml => yaml::parse(&text, &name)?,
            Syntax::Properties => properties::parse(&text, &name),
        };
        if self.config.documents.len() + documents.len() > MAX_DOCUMENTS {
            return Err(format!("{name}: Spring files are limited to {MAX_DOCUMENTS} documents"));
        }
        Ok(documents)
    }

    /// An import's text can hold a password, so messages give only its line.
    fn import(
        &mut self,
        entry: &Entry,
        importer: &Path,
        under_profile: bool,
    ) -> Result<(), String> {
        let origin = &entry.origin;
        let unread = format!("{origin}: this import is not read, and may override these settings.");
        let targets = match resolve_list([entry], "the import", &self.config) {
            Ok(targets) => targets,
            // What it names is optional or remote, whatever the placeholder holds.
            Err(_)
                if entry.text.split_once(':').is_some_and(|(prefix, _)| is_skippable(prefix)) =>
            {
                self.notes.push(unread);
                return Ok(());
            }
            Err(cause) => return Err(cause),
        };
        for target in targets {
            self.imports += 1;
            if self.imports > MAX_IMPORTS {
                return Err(format!("{origin}: Spring files are limited to {MAX_IMPORTS} imports"));
            }
            let optional = target.strip_prefix("optional:");
            match Location::imported(optional.unwrap_or(&target), importer, &self.root) {
                None => self.notes.push(unread.clone()),
                Some(location) if optional.is_none() && location.files(None).is_empty() => {
                    return Err(format!(
                        "{origin}: the imported file does not exist here; put it there, or start \
                         the import with `optional:`"
                    ));
                }
                Some(location) => self.load_family(&location, under_profile)?,
            }
        }
        Ok(())
    }
}

fn is_skippable(prefix: &str) -> bool {
    !matches!(prefix, "file" | "classpath") && !prefix.contains('$')
}
