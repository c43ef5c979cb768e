//! Resource groups and QUERY WATCH.

use reckon_error::Result;

use super::Parser;
use super::cursor::lossy;
use crate::ast::{GroupOptions, GroupSetting, ResourceControl, Watched};
use crate::token::Kind::*;

const OPTIONS: &[&str] = &["RU_PER_SEC", "PRIORITY", "BURSTABLE", "MEMORY_LIMIT", "QUERY_LIMIT"];
const RULES: &[&str] =
    &["EXEC_ELAPSED", "PROCESSED_KEYS", "RU", "CPU_TIME", "MEMORY", "ACTION", "WATCH", "DURATION"];

impl Parser<'_> {
    pub(super) fn at_resource_control(&self) -> bool {
        match self.kind() {
            CREATE | ALTER | DROP | SET => self.words_follow("RESOURCE GROUP"),
            SHOW => self.words_follow("CREATE RESOURCE GROUP"),
            QUERY => self.words_follow("WATCH"),
            _ => false,
        }
    }

    pub(super) fn resource_control(&mut self) -> Result<ResourceControl> {
        let verb = self.kind();
        self.advance();
        if verb == QUERY {
            return self.query_watch();
        }
        self.eat(CREATE);
        self.expect_all(&[RESOURCE, GROUP])?;
        Ok(match verb {
            CREATE => ResourceControl::Create {
                if_not_exists: self.eat_phrase(&[IF, NOT, EXISTS])?,
                name: self.group_name()?,
                options: self.group_options()?,
            },
            ALTER => ResourceControl::Alter {
                if_exists: self.eat_phrase(&[IF, EXISTS])?,
                name: self.group_name()?,
                options: self.group_options()?,
            },
            DROP => ResourceControl::Drop {
                if_exists: self.eat_phrase(&[IF, EXISTS])?,
                name: self.group_name()?,
            },
            SHOW => ResourceControl::ShowCreate(self.group_name()?),
            _ => ResourceControl::Set(self.group_name()?),
        })
    }

    pub(super) fn group_name(&mut self) -> Result<String> {
        if self.eat(DEFAULT) {
            return Ok("default".into());
        }
        Ok(self.name_or_string()?.to_lowercase())
    }

    fn group_options(&mut self) -> Result<GroupOptions> {
        let mut options = GroupOptions::default();
        loop {
            match self.expect_one_of(OPTIONS)? {
                "QUERY_LIMIT" => options.query_limit = Some(self.query_limit()?),
                name @ "BURSTABLE" if self.at_end() || self.at(Comma) || self.at_option() => {
                    options.settings.push(GroupSetting { name, value: "TRUE".into(), group: None });
                }
                name => options.settings.push(self.group_setting(name)?),
            }
            if !self.eat(Comma) && !self.at_option() {
                return Ok(options);
            }
        }
    }

    fn at_option(&self) -> bool {
        OPTIONS.iter().any(|option| self.at_word(option))
    }

    fn query_limit(&mut self) -> Result<Vec<GroupSetting>> {
        self.eat(Equal);
        let mut rules = Vec::new();
        if self.eat(NULL) {
            return Ok(rules);
        }
        self.expect(Open)?;
        while !self.eat(Close) {
            if !rules.is_empty() {
                self.eat(Comma);
            }
            let name = self.expect_one_of(RULES)?;
            rules.push(self.group_setting(name)?);
        }
        Ok(rules)
    }

    fn group_setting(&mut self, name: &'static str) -> Result<GroupSetting> {
        self.eat(Equal);
        let value = if self.at(Str) {
            self.text_string()?
        } else {
            let start = self.token.start;
            self.eat(Minus);
            if self.at_end() || matches!(self.kind(), Comma | Open | Close) {
                return Err(self.unexpected());
            }
            self.advance();
            lossy(self.text_since(start))
        };
        let takes_group = name == "ACTION" && self.at(Open);
        let group = takes_group.then(|| self.parenthesized(Self::group_name)).transpose()?;
        Ok(GroupSetting { name, value, group })
    }

    fn query_watch(&mut self) -> Result<ResourceControl> {
        self.advance();
        if self.eat(REMOVE) {
            return self.unsigned().map(ResourceControl::RemoveWatch);
        }
        self.expect(ADD)?;
        let mut group = None;
        let mut action = None;
        let mut subject = None;
        loop {
            if group.is_none() && self.eat_phrase(&[RESOURCE, GROUP])? {
                group = Some(self.group_name()?);
            } else if action.is_none() && self.eat(ACTION) {
                action = Some(self.group_setting("ACTION")?);
            } else if let Some(subject) = subject {
                return Ok(ResourceControl::AddWatch { group, action, subject });
            } else {
                subject = Some(self.watched()?);
            }
        }
    }

    fn watched(&mut self) -> Result<Watched> {
        let subject = if self.eat_pair(SQL, TEXT) {
            let subject = match self.expect_one_of(&["EXACT", "SIMILAR", "PLAN"])? {
                "EXACT" => Watched::ExactText,
                "SIMILAR" => Watched::SimilarText,
                _ => Watched::PlanOfText,
            };
            self.expect(TO)?;
            subject
        } else {
            let is_sql = self.expect_one_of(&["SQL", "PLAN"])? == "SQL";
            self.expect_one_of(&["DIGEST"])?;
            if is_sql { Watched::SqlDigest } else { Watched::PlanDigest }
        };
        self.expr().map(subject)
    }
}
