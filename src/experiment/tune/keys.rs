//! The sizes that `--vary` names.

use crate::experiment::searcher::Searcher;
use crate::plan::limits::PLENTY;
use crate::plan::{Engine, Kind, Part, Plan, Pool, limits};
use crate::policy::PoolId;
use crate::profile::values::index_in;
use crate::profile::{Draft, Error, Reach};

/// One size to search, for one candidate.
#[derive(Clone)]
pub struct Key {
    /// As the user typed it, which names its column.
    pub typed: String,
    /// With the candidate's name.
    pub path: String,
    /// The last step of the path.
    pub name: String,
    pub part: Part,
}

impl Key {
    /// Those of these paths that the candidate has.
    pub fn all(
        paths: &[String],
        draft: &Draft,
        plan: &Plan,
        pool: &Pool,
    ) -> Result<Vec<Self>, Error> {
        let mut keys = Vec::<Self>::new();
        for typed in paths.iter().map(|path| path.trim()) {
            let flag = format!("--vary {typed}");
            let Some(key) = Self::parse(typed, &flag, draft, plan, pool)? else { continue };
            let is_async = |part: Part| {
                part.pool().is_some_and(|id| plan.pools_with(pool)[id].kind.is_async())
            };
            let sets_the_same = |other: &&Self| {
                let names = [&*key.name, &other.name];
                other.path == key.path
                    || other.part == key.part
                        && !is_async(key.part)
                        && names.contains(&"threads")
                        && !names.contains(&"queue")
            };
            if let Some(other) = keys.iter().find(sets_the_same) {
                return Err(Error::new(flag, format!("`{}` already varies it", other.typed)));
            }
            keys.push(key);
        }
        Ok(keys)
    }

    fn parse(
        typed: &str,
        flag: &str,
        draft: &Draft,
        plan: &Plan,
        pool: &Pool,
    ) -> Result<Option<Self>, Error> {
        let (table, name) = typed.rsplit_once('.').unwrap_or_default();
        let (section, owner) = table.split_once('.').unwrap_or((table, ""));
        let place = |cause| Error::new(flag, cause);
        let of_pool = |id: PoolId| {
            let kind = plan.pools_with(pool)[id].kind;
            let sizes = Pool::SIZES.into_iter().filter(|size| kind.keys().contains(size));
            index_in(&format!("a size of a `{}` pool", kind.name()), sizes, name).map_err(place)?;
            let is_places = kind.is_async() && name != "threads";
            Ok::<_, Error>(if is_places { Part::Places(id) } else { Part::Pool(id) })
        };
        let part = match (section, name) {
            ("machine", "cores") if owner.is_empty() => Part::Cores,
            ("resource", "permits") => {
                let resources = plan.workload.resources.iter().map(|resource| &resource.name);
                Part::Resource(index_in("a resource", resources, owner).map_err(place)?)
            }
            ("side_pool", _) => {
                let sides = plan.side_pools.iter().map(|side| &side.name);
                of_pool(PoolId::at(1 + index_in("a side pool", sides, owner).map_err(place)?))?
            }
            ("pool", _) if Pool::SIZES.contains(&name) => {
                match draft.clone().set(typed, "1", flag)? {
                    Reach::Pools(pools) if !pools.contains(&pool.name) => return Ok(None),
                    _ => of_pool(PoolId::CANDIDATE)?,
                }
            }
            _ => {
                return Err(Error::new(
                    flag,
                    "only sizes can be varied: pool.KEY or side_pool.NAME.KEY, where KEY is threads, \
                     core, max or queue; resource.NAME.permits; and machine.cores",
                ));
            }
        };
        let path =
            if section == "pool" { format!("pool.{}.{name}", pool.name) } else { typed.into() };
        Ok(Some(Self { typed: typed.into(), path, name: name.into(), part }))
    }

    /// The least and the most that it may be, given the values of the keys before it.
    pub(super) fn bounds(
        &self,
        searcher: &Searcher,
        pool: &Pool,
        all: &[Self],
        before: &[u32],
    ) -> (u32, u32) {
        let (plan, limit) = (searcher.plan, searcher.plan.machine.thread_limit);
        let Some(id) = self.part.pool() else {
            return match (self.part, plan.engine) {
                (Part::Cores, Engine::Live) => (1, searcher.around.host_cores),
                (Part::Cores, Engine::Sim) => (1, limits::CORES),
                _ => (1, PLENTY),
            };
        };
        let own = plan.pools_with(pool)[id];
        let tables =
            if id == PoolId::CANDIDATE { &searcher.given.pool } else { &searcher.given.side_pool };
        let given = &tables[&own.name];
        // One that is searched later adapts to this one.
        let other = |name: &str, set: Option<u32>| {
            let varied = all.iter().position(|key| key.part == self.part && key.name == name);
            varied.map_or(set, |at| before.get(at).copied())
        };
        match &*self.name {
            "queue" => (0, PLENTY),
            "max" if own.kind.is_async() => (1, PLENTY),
            "max" => {
                let follows = own.kind == Kind::Tomcat && !given.sets_core();
                let least = other("core", (!follows).then_some(own.rules.core)).unwrap_or(1).max(1);
                (least, limit.max(least))
            }
            "core" => {
                let follows =
                    own.kind == Kind::Jdk && given.max.is_none() && given.threads.is_none();
                (1, other("max", (!follows).then_some(own.rules.max)).unwrap_or(limit).min(limit))
            }
            _ => (1, limit),
        }
    }
}
