//! Where Spring Boot looks for files: beside the one that was named, and where imports point.

use std::path::{Path, PathBuf};

use super::profiles;

/// Later ones win.
const EXTENSIONS: [&str; 3] = ["yaml", "yml", "properties"];
const STANDARD_NAME: &str = "application";

#[derive(Clone, Copy)]
pub enum Syntax {
    Yaml,
    Properties,
}

/// A family of files: `STEM.EXTENSION`, and `STEM-PROFILE.EXTENSION` for each profile.
pub struct Location {
    /// Later ones win.
    folders: Vec<PathBuf>,
    stem: String,
    /// With their dots.
    endings: Vec<(String, Syntax)>,
}

impl Syntax {
    fn of(extension: &str) -> Option<Self> {
        match extension.to_ascii_lowercase().as_str() {
            "yaml" | "yml" => Some(Self::Yaml),
            "properties" => Some(Self::Properties),
            _ => None,
        }
    }
}

impl Location {
    /// The family of the file that the user named, and the profile in that file's name.
    pub fn around(path: &Path) -> Option<(Self, Option<String>)> {
        let file = Self::file(path)?;
        let profile = match file.stem.strip_prefix(STANDARD_NAME) {
            Some("") => None,
            suffix => match suffix.and_then(|suffix| suffix.strip_prefix('-')) {
                Some(name) if !name.is_empty() && profiles::is_name(name) => Some(name.to_string()),
                _ => return Some((file, None)),
            },
        };
        let folder = file.root();
        let root = folder.parent().filter(|_| folder.ends_with("config")).unwrap_or(folder);
        let mut family = Self::standard(vec![root.into(), root.join("config")]);
        for (ending, _) in &mut family.endings {
            if ending.eq_ignore_ascii_case(&file.endings[0].0) {
                ending.clone_from(&file.endings[0].0);
            }
        }
        Some((family, profile))
    }

    /// What an import names, unless that is a service or a format that cannot be read here.
    pub fn imported(target: &str, importer: &Path, root: &Path) -> Option<Self> {
        let path = match target.split_once(':') {
            None => importer.parent()?.join(target),
            Some(("classpath", path)) => root.join(path.trim_start_matches('/')),
            // The application's working folder is taken to be its project's.
            Some(("file", path)) if root.ends_with("src/main/resources") => {
                root.ancestors().nth(3)?.join(path)
            }
            Some(("file", path)) => root.join(path),
            Some(_) => return None,
        };
        match target {
            _ if target.contains('*') => None,
            _ if target.ends_with('/') => Some(Self::standard(vec![path])),
            _ => Self::file(&path),
        }
    }

    fn standard(folders: Vec<PathBuf>) -> Self {
        let endings = EXTENSIONS.iter().filter_map(|e| Some((format!(".{e}"), Syntax::of(e)?)));
        Self { folders, stem: STANDARD_NAME.into(), endings: endings.collect() }
    }

    /// `NAME.EXTENSION`, or `NAME[.EXTENSION]` for a file whose name has none.
    fn file(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_str()?;
        let (stem, ending) = match name.strip_suffix(']').and_then(|name| name.rsplit_once("[.")) {
            Some((stem, hint)) => (stem, (String::new(), Syntax::of(hint)?)),
            None => {
                let (stem, extension) = name.rsplit_once('.')?;
                (stem, (format!(".{extension}"), Syntax::of(extension)?))
            }
        };
        Some(Self {
            folders: vec![path.parent()?.into()],
            stem: stem.into(),
            endings: vec![ending],
        })
    }

    /// The top of the class path.
    pub fn root(&self) -> &Path {
        &self.folders[0]
    }

    /// Those that exist, the winner last.
    pub fn files(&self, profile: Option<&str>) -> Vec<(PathBuf, Syntax)> {
        let suffix = profile.map(|name| format!("-{name}")).unwrap_or_default();
        let mut files = Vec::new();
        for folder in &self.folders {
            for (ending, syntax) in &self.endings {
                files.push((folder.join(format!("{}{suffix}{ending}", self.stem)), *syntax));
            }
        }
        files.retain(|(path, _)| path.is_file());
        files
    }
}
