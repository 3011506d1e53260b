//! Opens saved results, and merges several into one.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use flate2::bufread::MultiGzDecoder;
use serde::Deserialize;

use super::results::{Entry, FORMAT, Results};
use super::{file, migration};
use crate::workload::Nanos;

/// Of what is unpacked, piped or fitted. A plain file always opens, however large a run made it.
const MAX_BYTES: u64 = 500 << 20;
/// gzip's first byte, with which no JSON starts.
const GZIP: u8 = 0x1f;

#[derive(Debug, thiserror::Error)]
#[error("{}: {}", .0.display(), .1)]
pub struct Error(PathBuf, Defect);

#[derive(Debug, thiserror::Error)]
enum Defect {
    #[error(transparent)]
    Unreadable(#[from] std::io::Error),
    #[error("it is past the limit of {} MB for a result that is gzipped, piped or fitted", MAX_BYTES >> 20)]
    TooLarge,
    #[error("it is cut short, at line {0}")]
    CutShort(usize),
    #[error("it is not a result that poolbench saved as JSON: {0}")]
    Foreign(#[from] serde_json::Error),
    #[error(
        "poolbench {0} saved it in format {1}, and this release reads up to format {FORMAT}; upgrade to a newer poolbench"
    )]
    Newer(String, u32),
    #[error("entry {0} is damaged: {1}")]
    Entry(usize, serde_json::Error),
    #[error("the repeats of `{0}` are damaged")]
    Repeats(String),
    #[error("it is a share of a different sweep")]
    OtherSweep,
    #[error("share {0}/{1} is given twice")]
    ShareTwice(usize, usize),
}

/// Read first, so that a newer file is named as such whatever else has changed in it.
#[derive(Deserialize)]
struct Version {
    format: u32,
    poolbench: String,
}

impl Results {
    pub fn open(path: &Path) -> Result<Self, Error> {
        open(path).map_err(|defect| Error(path.into(), defect))
    }

    /// From a file that is already open and unpacked, since a pipe cannot be opened again.
    pub fn read(json: impl Read, path: &Path) -> Result<Self, Error> {
        read(json, MAX_BYTES).map_err(|defect| Error(path.into(), defect))
    }

    /// `path` is the other's file, which tells its pools apart from ours of the same name.
    pub fn absorb(&mut self, mut other: Self, path: &Path) -> Result<(), Error> {
        let (name, refuse) = (path.display(), |defect| Err(Error(path.into(), defect)));
        let is_same_profile = self.profile == other.profile;
        if let (Some(ours), Some(theirs)) = (&mut self.sweep, &other.sweep)
            && (ours.shards > 1 || theirs.shards > 1)
        {
            if ours.axes != theirs.axes || ours.shards != theirs.shards || !is_same_profile {
                return refuse(Defect::OtherSweep);
            }
            if let Some(twice) = theirs.shares.iter().find(|share| ours.shares.contains(share)) {
                return refuse(Defect::ShareTwice(*twice, ours.shards));
            }
            ours.shares.extend(&theirs.shares);
            ours.shares.sort_unstable();
            self.entries.append(&mut other.entries);
            self.entries.sort_by_key(|entry| entry.position);
        } else {
            let key = |entry: &Entry| (entry.pool.name.clone(), entry.point.clone());
            let ours: BTreeSet<_> = self.entries.iter().map(key).collect();
            for entry in other.entries.iter_mut().filter(|entry| ours.contains(&key(entry))) {
                entry.pool.name += &format!(" ({name})");
            }
            self.entries.extend(other.entries);
            self.sweep = self.sweep.take().or(other.sweep);
            if self.host != other.host {
                other.notes.push(format!("{name} was measured on another machine."));
            }
        }
        self.partial |= other.partial;
        self.fault = self.fault.take().or(other.fault);
        self.searches.extend(other.searches);
        add_new(&mut self.notes, other.notes);
        add_new(&mut self.assumptions, other.assumptions);
        add_new(&mut self.sources, other.sources);
        Ok(())
    }
}

fn open(path: &Path) -> Result<Results, Defect> {
    let mut file = BufReader::new(File::open(path)?);
    let most = MAX_BYTES.max(file.get_ref().metadata()?.len());
    match file.fill_buf()?.starts_with(&[GZIP]) {
        true => read(MultiGzDecoder::new(file), most),
        false => read(file, most),
    }
}

fn read(json: impl Read, most_bytes: u64) -> Result<Results, Defect> {
    let mut bytes = Vec::new();
    if json.take(most_bytes + 1).read_to_end(&mut bytes)? as u64 > most_bytes {
        return Err(Defect::TooLarge);
    }
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let Version { format, poolbench } = match serde_json::from_str(&text) {
        Err(error) if error.is_eof() => return Err(Defect::CutShort(error.line())),
        version => version?,
    };
    let saved = match format {
        ..=1 => migration::read_format_1(&text)?,
        FORMAT => file::parse(&text)?,
        _ => return Err(Defect::Newer(poolbench, format)),
    };
    let mut entries = Vec::new();
    for (saved, number) in saved.entries.into_iter().zip(1..) {
        let entry = Entry::deserialize(saved.keys).map_err(|cause| Defect::Entry(number, cause))?;
        let repeats = saved.repeats;
        if repeats.is_empty() || repeats.iter().any(|run| run.timeline.width == Nanos::ZERO) {
            return Err(Defect::Repeats(entry.pool.name));
        }
        entries.push(Entry { repeats, ..entry });
    }
    Ok(Results { format: FORMAT, entries, ..Results::deserialize(saved.keys)? })
}

fn add_new<T: PartialEq>(ours: &mut Vec<T>, theirs: Vec<T>) {
    let new: Vec<T> = theirs.into_iter().filter(|item| !ours.contains(item)).collect();
    ours.extend(new);
}
