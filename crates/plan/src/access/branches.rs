//! Ranges from an OR over several columns, which is also what a comparison of rows becomes:
//! `(a, b) > (1, 2)` is `a > 1 OR (a = 1 AND b > 2)`.

use reckon_catalog::KeyPart;
use reckon_expr::{Expr, ExprKind};

use super::{KeyAccess, MAX_COMBINATIONS};
use crate::columns::{self, reads_any};
use crate::logical::{Scan, terms_of};

impl KeyAccess {
    /// An access for each branch of the first OR in `terms[first..]` whose every branch narrows this
    /// one, which is the access for `terms`. None if there is no such OR.
    pub(super) fn branches_of(
        &self,
        scan: &Scan,
        key: &[KeyPart],
        terms: &[&Expr],
        first: usize,
    ) -> Vec<Self> {
        let Some(next) = key.get(self.listed_parts()) else { return Vec::new() };
        let of_or = |position: usize| {
            let ExprKind::Or(branches) = &terms[position].kind else { return None };
            let mut read = Vec::new();
            columns::collect([terms[position]], &mut read);
            let reads_next =
                |branch: &Expr| reads_any(branch, |id| id == scan.column_id(next.column));
            let repeated = branches.len().saturating_mul(self.range_count().max(terms.len()));
            if read.len() < 2 || repeated > MAX_COMBINATIONS || !branches.iter().all(reads_next) {
                return None;
            }
            let others = [&terms[..position], &terms[position + 1..]].concat();
            let mut all = Vec::new();
            for branch in branches {
                let terms: Vec<&Expr> = others.iter().copied().chain(terms_of(branch)).collect();
                let (access, _) = Self::of_terms(scan, key, &terms);
                match access.branches_of(scan, key, &terms, others.len()) {
                    further if !further.is_empty() => all.extend(further),
                    _ if access.parts.len() > self.listed_parts() => all.push(access),
                    _ => return None,
                }
            }
            (all.iter().map(Self::range_count).sum::<usize>() <= MAX_COMBINATIONS).then_some(all)
        };
        (first..terms.len()).find_map(of_or).unwrap_or_default()
    }
}
