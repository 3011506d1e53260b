//! The smallest sizes with which a pool passes the gates.

mod keys;
mod line;
mod own_size;
mod sizes;

pub use self::keys::Key;
use self::line::Line;
use self::sizes::Sizes;
use super::edge::Edge;
use super::halt::Halt;
use super::searcher::{Found, Searcher};
use crate::measure::{Goal, PoolSetting, Probe, Search, Tuned};
use crate::plan::{Kind, Part, Pool, SpringPool};
use crate::policy::{PoolId, UNBOUNDED};
use crate::profile::{PoolTable, Profile};

/// Each of the `keys` is made as small as it can be, given those before it.
pub fn tune(searcher: &Searcher, pool: &Pool, keys: &[Key], headroom: f64) -> Result<Found, Halt> {
    let sizes = &Sizes { searcher, pool, keys, factor: 1.0 + headroom };
    let goal = match keys {
        [_, ..] => Goal::Size { headroom },
        [] if pool.kind.is_async() => Goal::Tasks { headroom },
        [] => Goal::Threads { headroom },
    };
    let ample = (0..sizes.count()).map(|index| sizes.least_needed(index).saturating_mul(2).max(16));
    let (mut point, mut searches, mut fresh_seeds) =
        (sizes.clamped(ample.collect()), Vec::new(), 0);
    for index in 0..sizes.count() {
        let mut line = Line::new(sizes, index, point.clone());
        let answer = line.find_least()?;
        let shown = answer.or(line.nearest()).and_then(|value| line.tried.get(&value));
        point = shown.map_or(point, |(point, _)| point.clone());
        let probes = line.tried.iter().map(|(value, (point, trial))| {
            let later = keys.iter().map(|key| key.typed.clone()).zip(point.clone()).skip(index + 1);
            Probe { later: later.collect(), ..trial.probe((*value).into()) }
        });
        searches.push(Search {
            pool: pool.name.clone(),
            goal,
            key: keys.get(index).map(|key| key.typed.clone()),
            probes: probes.collect(),
            answer: answer.map(f64::from),
            obstacle: (shown.filter(|_| answer.is_none())).map(|(_, trial)| {
                trial.obstacle(goal, point[index].into(), sizes.settings(&point))
            }),
            tuned: None,
            capacity: None,
            resource_room: Vec::new(),
        });
        if answer.is_none() {
            let profile = searcher.loaded(&sizes.profile(&point)?, sizes.factor);
            return Ok(Found { searches, entry: None, profile });
        }
        fresh_seeds = line.fresh_seeds;
    }
    let profile = sizes.profile(&point)?;
    searches[0].tuned = Some(describe(sizes, &point, &profile, fresh_seeds)?);
    searches[0].resource_room = searcher.resource_room(&profile, 1.0)?;
    let mut entry = searcher.try_in_full(&profile, 1.0)?.entry;
    entry.found =
        keys.iter().zip(point).map(|(key, value)| (key.typed.clone(), value.into())).collect();
    Ok(Found { searches, entry: Some(entry), profile: searcher.loaded(&profile, 1.0) })
}

fn describe(
    sizes: &Sizes,
    point: &[u32],
    profile: &Profile,
    fresh_seeds: u32,
) -> Result<Tuned, Halt> {
    let Sizes { searcher, pool: given, keys, factor } = *sizes;
    let rules = profile.clone().validate(searcher.around)?.pools[0].rules;
    let pool = Pool { rules, ..given.clone() };
    // One less of a size failed, so the edge is likely to be about that much further.
    let step = 1.0 + (1.25 / f64::from(point[0].max(1))).clamp(0.03, 0.1);
    let loads = Edge::above(factor, step, searcher.factors(&pool).1, 1.015);
    let loads = loads.find(|factor| searcher.try_one(profile, factor))?;
    let limit = pool.connections.map_or(Pool::CONNECTIONS, |(limit, _)| limit);
    let (needed, (least, most)) = (pool.connections_needed(), sizes.bounds(&[]));
    let is_ours = |key: &Key| key.part.pool() == Some(PoolId::CANDIDATE);
    let spring_size = |(key, size): (&Key, &u32)| {
        let Part::Resource(index) = key.part else { return None };
        let name = &searcher.plan.workload.resources[index].name;
        let (_, key) = searcher.plan.spring_keys.iter().find(|(resource, _)| resource == name)?;
        Some((key.to_string(), *size))
    };
    Ok(Tuned {
        setting: PoolSetting::of(&pool),
        set: sizes.settings(point),
        spring_sizes: keys.iter().zip(point).filter_map(spring_size).collect(),
        is_as_given: if keys.is_empty() { least == most } else { !keys.iter().any(is_ours) },
        fresh_seeds,
        fails_at: loads.lowest_failure().map(|(factor, trial)| trial.failing_load(*factor)),
        other_keys: other_keys(&pool, &profile.pool[0], &searcher.given.pool[&pool.name])?,
        stands_for: pool.stands_for,
        connections: (pool.kind == Kind::Tomcat && needed > limit).then_some(needed),
        replaces_policy: rules.reject != given.rules.reject,
    })
}

/// What the answer was measured with, and its snippet may not show.
fn other_keys(pool: &Pool, table: &PoolTable, given: &PoolTable) -> Result<Vec<String>, Halt> {
    let mut keys = table.other_keys()?;
    if pool.kind == Kind::Virtual && given.threads.is_some() {
        keys.push(format!("threads={}", pool.rules.core));
    }
    if pool.kind.is_async() && pool.stands_for.is_none() {
        keys.retain(|key| !key.starts_with("reject="));
    }
    if pool.stands_for == Some(SpringPool::TaskExecutor) {
        keys.retain(|key| key != "reject=block");
    }
    if pool.stands_for.is_some() && given.queue.is_some() {
        keys.push(match pool.rules.queue {
            UNBOUNDED => "queue=unbounded".into(),
            size => format!("queue={size}"),
        });
    }
    Ok(keys)
}
