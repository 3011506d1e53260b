//! `poolbench tune` and `poolbench capacity`

use clap::Args;

use super::calls;
use super::exit::{Failure, Status, remark};
use super::input::Input;
use super::output::{Output, conclude};
use super::progress;
use super::signals::MONITOR;
use crate::experiment::{Found, Halt, Job, Key, Runner, Searcher, capacity, tune};
use crate::live::{self, Bindings};
use crate::measure::Results;
use crate::plan::{Engine, Pool};
use crate::profile::values::percentage;
use crate::verdict::Verdict;

#[derive(Args)]
pub struct Tune {
    #[command(flatten)]
    input: Input,
    /// A size to search, even one that is set, such as resource.db.permits. Repeatable.
    ///
    /// It is pool.KEY or side_pool.NAME.KEY, where KEY is threads, core, max or queue;
    /// resource.NAME.permits; or machine.cores. The first is made as small as passes, then the
    /// second, and so on.
    #[arg(long, value_name = "KEY", help_heading = "Experiment")]
    vary: Vec<String>,
    /// The answer must also pass with this much more load [default: 20%]
    #[arg(long, value_name = "PERCENT", value_parser = percentage, help_heading = "Experiment")]
    headroom: Option<f64>,
    #[command(flatten)]
    reach: Reach,
    #[command(flatten)]
    output: Output,
}

#[derive(Args)]
pub struct Capacity {
    #[command(flatten)]
    input: Input,
    #[command(flatten)]
    reach: Reach,
    #[command(flatten)]
    output: Output,
}

#[derive(Args)]
struct Reach {
    /// Try no more than this multiple of the load [default: 1 with commands or URLs, or no limit]
    #[arg(long, value_name = "X", value_parser = at_least_one, help_heading = "Experiment")]
    max_scale: Option<f64>,
}

/// What the flags ask of a search.
#[derive(Default)]
struct Aim<'a> {
    max_scale: Option<f64>,
    /// A headroom that is typed asks for this multiple of the load.
    asked: Option<f64>,
    varied: &'a [String],
}

const USUAL_HEADROOM: f64 = 0.2;

fn at_least_one(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|scale| (1.0..f64::INFINITY).contains(scale))
        .ok_or("write a number, 1 or more")
}

impl Tune {
    pub fn execute(self, own: &Bindings) -> Status {
        let asked = self.headroom.map(|headroom| 1.0 + headroom);
        if asked.zip(self.reach.max_scale).is_some_and(|(asked, most)| asked > most + 1e-9) {
            return Err(Failure::input("--headroom asks for more load than --max-scale allows"));
        }
        let aim = Aim { max_scale: self.reach.max_scale, asked, varied: &self.vary };
        search(&self.input, own, &self.output, aim, |searcher, pool, keys| {
            let usual = USUAL_HEADROOM.min(searcher.max_scale - 1.0);
            tune(searcher, pool, keys, self.headroom.unwrap_or(usual))
        })
    }
}

impl Capacity {
    pub fn execute(self, own: &Bindings) -> Status {
        let aim = Aim { max_scale: self.reach.max_scale, ..Aim::default() };
        search(&self.input, own, &self.output, aim, |searcher, pool, _| capacity(searcher, pool))
    }
}

fn search(
    input: &Input,
    own: &Bindings,
    output: &Output,
    Aim { max_scale, asked, varied }: Aim,
    find: impl Fn(&Searcher, &Pool, &[Key]) -> Result<Found, Halt>,
) -> Status {
    let (draft, ref around, ref bindings) = input.read(Engine::Sim, own)?;
    let (given, (profile, plan)) = (&draft.profile()?, draft.resolve(around)?);
    let keys = plan.pools.iter().map(|pool| Key::all(varied, &draft, &plan, pool));
    let keys: Vec<_> = keys.collect::<Result<_, _>>()?;
    if plan.gates.is_empty() {
        return Err(Failure::input("a search needs a gate to pass, such as --gate 'p99 < 150ms'"));
    }
    let runner = Runner {
        monitor: &MONITOR,
        server: input.server([&plan].into_iter())?,
        bindings,
        most_intervals: usize::MAX,
    };
    let destination = output.prepare(&input.files(&plan))?;
    let usual_scale =
        if plan.workload.has_external_calls() { asked.unwrap_or(1.0) } else { f64::INFINITY };
    let max_scale = max_scale.unwrap_or(usual_scale);
    let reached = if max_scale > 1.0 {
        format!("{max_scale} times the load")
    } else {
        "the load as given".into()
    };
    let scaled = format!(" in a run. A search takes many runs, at up to {reached}");
    calls::announce(&Job::each_pool(plan.clone()), around, &scaled)?;
    let searcher = Searcher {
        runner: &runner,
        around,
        draft: &draft,
        given,
        profile: &profile,
        plan: &plan,
        max_scale,
        latest: <_>::default(),
    };
    if plan.engine == Engine::Live {
        remark(
            "On real threads, a search takes some 20 runs for each size and resource of each pool.",
        );
    }
    let mut found = Vec::new();
    let searched = progress::during(None, || {
        plan.pools
            .iter()
            .zip(&keys)
            .try_for_each(|(pool, keys)| find(&searcher, pool, keys).map(|it| found.push(it)))
    });
    let mut results = Results::new(&plan, live::host());
    if max_scale.is_finite() {
        results.notes.push(format!(
            "The search went no further than {reached}, even for headroom. --max-scale allows more."
        ));
    }
    results.profile = Found::shared_profile(&found).unwrap_or(results.profile);
    for Found { searches, entry, .. } in found {
        results.searches.extend(searches);
        results.entries.extend(entry);
    }
    let fault = searched.err().filter(|halt| !matches!(halt, Halt::Interrupted));
    let results = conclude(results, fault.map(|fault| fault.to_string()))?;
    destination.deliver(&results, &Verdict::of(&results, None), None)
}
