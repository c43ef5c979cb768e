//! The plans that a session keeps, for its prepared statements and for the texts that it repeats.
//!
//! A text loses its literals, and then runs as if it had been prepared. Its digest only finds the
//! candidates: one is used if its tree is equal, since a digest hides much that a plan depends on.

use std::cell::RefCell;
use std::rc::Rc;

use hashbrown::HashMap;
use reckon_error::Result;
use reckon_plan::{Environment, Settings};
use reckon_sql::{Digest, ast};
use reckon_types::{Completion, DataType, Value};

use crate::Session;
use crate::environment::Planning;
use crate::memory::Phase;
use crate::planned::Planned;
use crate::prepared::Bound;
use crate::statement::Statement;

/// A longer text is seldom repeated, and its plan is large.
pub(crate) const LONGEST_CACHED_TEXT: usize = 4096;
/// Bounds the trees that are compared for one statement.
const TREES_PER_DIGEST: usize = 8;

/// A statement that may run again, with its latest plan.
pub(crate) struct Template {
    pub(crate) tree: ast::Statement,
    /// The one that its names lie in.
    pub(crate) database: Option<String>,
    cached: RefCell<Option<CachedPlan>>,
}

struct CachedPlan {
    planned: Rc<Planned>,
    types: Vec<DataType>,
    settings: Settings,
    statistics_generation: u64,
}

/// The templates of the texts that were last run.
#[derive(Default)]
pub(crate) struct RecentTexts {
    /// Each comes with the time of its last use.
    by_digest: HashMap<Digest, Vec<(Rc<Template>, u64)>>,
    count: usize,
    now: u64,
}

impl Session {
    /// For a statement that has a plan, and came as text.
    pub(crate) fn run_through_cache(
        &mut self,
        statement: &mut Statement,
        mut tree: ast::Statement,
        digest: Digest,
    ) -> Result<Completion> {
        let parameters = self.planning(None).binder(&statement.cx).parameterize(&mut tree);
        let capacity = self.variables.tidb_session_plan_cache_size.count();
        let template = self.recent_texts.template(digest, tree, &self.database, capacity);
        self.run_template(statement, template, parameters)
    }

    pub(crate) fn run_template(
        &mut self,
        statement: &mut Statement,
        template: Rc<Template>,
        parameters: Vec<(Value, DataType)>,
    ) -> Result<Completion> {
        let (values, types) = parameters.into_iter().unzip();
        statement.configure(|cx| cx.parameters = values);
        statement.phase = Phase::Running;
        let bound = Bound { template, types };
        self.dispatch(statement, &bound.template.tree, Some(&bound))
    }
}

impl Template {
    pub(crate) fn new(tree: ast::Statement, database: Option<String>) -> Rc<Self> {
        Rc::new(Self { tree, database, cached: RefCell::default() })
    }
}

impl RecentTexts {
    fn template(
        &mut self,
        digest: Digest,
        tree: ast::Statement,
        database: &Option<String>,
        capacity: usize,
    ) -> Rc<Template> {
        self.now += 1;
        let alike = self.by_digest.entry(digest).or_default();
        let is_same = |known: &Template| known.tree == tree && known.database == *database;
        if let Some((template, used)) = alike.iter_mut().find(|(known, _)| is_same(known)) {
            *used = self.now;
            return template.clone();
        }
        if alike.len() == TREES_PER_DIGEST {
            alike.sort_unstable_by_key(|(_, used)| std::cmp::Reverse(*used));
            alike.pop();
            self.count -= 1;
        }
        let template = Template::new(tree, database.clone());
        alike.push((template.clone(), self.now));
        self.count += 1;
        if self.count > capacity {
            self.keep_latest(capacity - capacity / 4);
        }
        template
    }

    /// Dropping many at once spares each statement a search for the oldest.
    fn keep_latest(&mut self, count: usize) {
        let mut uses: Vec<u64> = self.by_digest.values().flatten().map(|(_, used)| *used).collect();
        let oldest_kept = *uses.select_nth_unstable(self.count - count).1;
        self.by_digest.retain(|_, alike| {
            alike.retain(|(_, used)| *used >= oldest_kept);
            !alike.is_empty()
        });
        self.count = count;
    }
}

impl Bound {
    pub(crate) fn cached_plan(&self, planning: &Planning) -> Option<Rc<Planned>> {
        let cached = self.template.cached.borrow();
        let fits = |cached: &&CachedPlan| {
            cached.planned.generation == planning.schema.generation()
                && cached.statistics_generation == planning.statistics_generation
                && cached.types == self.types
                && cached.settings == planning.settings()
        };
        cached.as_ref().filter(fits).map(|cached| cached.planned.clone())
    }

    pub(crate) fn cache_plan(&self, planned: &Rc<Planned>, planning: &Planning) {
        let entry = || CachedPlan {
            planned: planned.clone(),
            types: self.types.clone(),
            statistics_generation: planning.statistics_generation,
            settings: planning.settings(),
        };
        *self.template.cached.borrow_mut() = planned.plan.reusable.then(entry);
    }
}
