//! The statements about users and roles.

use reckon_error::{Result, unsupported};

use super::Parser;
use crate::ast::{
    AccountChange, AccountName, AccountOptions, Accounts, Expr, Literal, RoleChoice, Secret,
    UserSpec, Who,
};
use crate::errors;
use crate::token::Kind::*;

const MAX_USER_CHARS: usize = 32;
const MAX_HOST_CHARS: usize = 255;
/// Zero switches each of these off, and nothing else is implemented.
const LIMITS: [&str; 6] = [
    "MAX_QUERIES_PER_HOUR",
    "MAX_UPDATES_PER_HOUR",
    "MAX_CONNECTIONS_PER_HOUR",
    "MAX_USER_CONNECTIONS",
    "FAILED_LOGIN_ATTEMPTS",
    "PASSWORD_LOCK_TIME",
];

impl Parser<'_> {
    pub(super) fn at_accounts(&self) -> bool {
        let mut ahead = self.lexer.clone();
        let mut next = || ahead.next_token().kind;
        match self.kind() {
            GRANT | REVOKE => true,
            CREATE | DROP => matches!(next(), USER | ROLE),
            ALTER | RENAME => next() == USER,
            SET => matches!((next(), next()), (PASSWORD | ROLE, _) | (DEFAULT, ROLE)),
            SHOW => matches!((next(), next()), (GRANTS | PRIVILEGES, _) | (CREATE, USER)),
            _ => false,
        }
    }

    pub(super) fn accounts(&mut self) -> Result<Accounts> {
        if self.eat_pair(SET, ROLE) {
            let default = self.eat(DEFAULT).then_some(Ok(RoleChoice::Default));
            return default.unwrap_or_else(|| self.role_choice()).map(Accounts::SetRole);
        }
        if !self.eat(SHOW) {
            return self.account_change().map(Accounts::Change);
        }
        if self.eat(PRIVILEGES) {
            return Ok(Accounts::ShowPrivileges);
        }
        if self.eat_pair(CREATE, USER) {
            return self.who().map(Accounts::ShowCreateUser);
        }
        self.expect(GRANTS)?;
        let user = self.after(FOR, Self::who)?;
        let using = if user.is_some() { self.after(USING, Self::account_names)? } else { None };
        Ok(Accounts::ShowGrants { user: user.flatten(), using: using.unwrap_or_default() })
    }

    fn account_change(&mut self) -> Result<AccountChange> {
        match self.kind() {
            GRANT => return self.grant(),
            REVOKE => return self.revoke(),
            _ => {}
        }
        let words = (self.kind(), self.peek());
        self.expect_all(&[words.0, words.1])?;
        Ok(match words {
            (CREATE, USER) => AccountChange::CreateUser {
                if_not_exists: self.eat_phrase(&[IF, NOT, EXISTS])?,
                users: self.list(Self::user_spec)?,
                options: self.account_options()?,
            },
            (ALTER, _) => AccountChange::AlterUser {
                if_exists: self.eat_phrase(&[IF, EXISTS])?,
                users: self.list(Self::user_spec)?,
                options: self.account_options()?,
            },
            (DROP, USER) => AccountChange::DropUser {
                if_exists: self.eat_phrase(&[IF, EXISTS])?,
                users: self.list(Self::who)?,
            },
            (CREATE, _) => AccountChange::CreateRole {
                if_not_exists: self.eat_phrase(&[IF, NOT, EXISTS])?,
                roles: self.account_names()?,
            },
            (DROP, _) => AccountChange::DropRole {
                if_exists: self.eat_phrase(&[IF, EXISTS])?,
                roles: self.account_names()?,
            },
            (RENAME, _) => AccountChange::RenameUser(self.list(|p| {
                let old = p.who()?;
                p.expect(TO)?;
                Ok((old, p.account_name()?))
            })?),
            (_, PASSWORD) => {
                let mut spec =
                    UserSpec { user: self.after(FOR, Self::who)?.flatten(), ..UserSpec::default() };
                if !(self.eat(TO) && self.at_word("RANDOM")) {
                    self.expect_any(&[Equal, Assign])?;
                }
                self.new_password(&mut spec)?;
                AccountChange::SetPassword(spec)
            }
            _ => {
                self.expect(ROLE)?;
                let roles = self.role_choice()?;
                self.expect(TO)?;
                AccountChange::SetDefaultRole { roles, users: self.list(Self::who)? }
            }
        })
    }

    pub(super) fn account_name(&mut self) -> Result<AccountName> {
        let user = self.name_or_string()?;
        let host = if self.at(UserVar) { self.user_variable()? } else { "%".into() };
        for (what, text, limit) in
            [("user name", &user, MAX_USER_CHARS), ("host name", &host, MAX_HOST_CHARS)]
        {
            if text.chars().count() > limit {
                return Err(errors::string_too_long(text, what, limit));
            }
        }
        Ok(AccountName { user, host: host.to_lowercase() })
    }

    pub(super) fn account_names(&mut self) -> Result<Vec<AccountName>> {
        self.list(Self::account_name)
    }

    pub(super) fn who(&mut self) -> Result<Who> {
        if self.eat(CURRENT_USER) || (self.peek() == Open && self.eat(USER)) {
            return self.eat_phrase(&[Open, Close]).map(|_| None);
        }
        self.account_name().map(Some)
    }

    fn role_choice(&mut self) -> Result<RoleChoice> {
        Ok(if self.eat(ALL) {
            RoleChoice::AllExcept(self.after(EXCEPT, Self::account_names)?.unwrap_or_default())
        } else {
            RoleChoice::Listed(if self.eat(NONE) { Vec::new() } else { self.account_names()? })
        })
    }

    fn user_spec(&mut self) -> Result<UserSpec> {
        let mut spec = UserSpec { user: self.who()?, ..UserSpec::default() };
        if self.eat(IDENTIFIED) {
            spec.plugin = self.after(WITH, Self::name_or_string)?.map(|name| name.to_lowercase());
            if spec.plugin.is_some() && self.eat(AS) {
                spec.secret = Some(Secret::Hash(self.hash()?));
            } else if spec.plugin.is_none() || self.at(BY) {
                self.expect(BY)?;
                self.new_password(&mut spec)?;
            }
        }
        if self.at(DISCARD) || self.at_word("RETAIN") {
            return Err(unsupported("a second password"));
        }
        if self.at(AND) {
            return Err(unsupported("multi-factor authentication"));
        }
        Ok(spec)
    }

    fn new_password(&mut self, spec: &mut UserSpec) -> Result<()> {
        if self.at_word("RANDOM") {
            return Err(unsupported("RANDOM PASSWORD"));
        }
        spec.secret = Some(Secret::Password(self.string()?));
        spec.current_password = self.after(REPLACE, Self::string)?;
        Ok(())
    }

    /// MySQL's salts are not printable, so its dumps may spell a hash in hexadecimal.
    fn hash(&mut self) -> Result<Vec<u8>> {
        if self.at(Str) {
            return self.string();
        }
        let not_a_hash = self.unexpected();
        match self.expr()? {
            Expr::Literal(Literal::Hex(bytes)) => Ok(bytes),
            _ => Err(not_a_hash),
        }
    }

    fn account_options(&mut self) -> Result<AccountOptions> {
        let mut options = AccountOptions::default();
        while !self.at_end() {
            if self.eat_phrase(&[DEFAULT, ROLE])? {
                options.default_roles = Some(self.role_choice()?);
            } else if self.eat(REQUIRE) {
                options.requires_tls = Some(self.tls_requirement()?);
            } else if self.eat(ACCOUNT) {
                options.locked = Some(self.expect_choice(&[(LOCK, true), (UNLOCK, false)])?);
            } else if self.eat(PASSWORD) {
                options.expires_password |= self.password_policy()?;
            } else if self.eat(COMMENT) {
                options.comment = Some(self.text_string()?);
            } else if self.eat_spelled("ATTRIBUTE") {
                options.attributes = Some(self.text_string()?);
            } else if self.eat_phrase(&[RESOURCE, GROUP])? {
                let name = if self.eat(DEFAULT) { "default".into() } else { self.name()? };
                options.resource_group = Some(name.to_lowercase());
            } else {
                self.eat(WITH);
                let limit = LIMITS.into_iter().find(|limit| self.eat_spelled(limit));
                let limit = limit.ok_or_else(|| self.unexpected())?;
                if self.at(UNBOUNDED) || self.unsigned()? != 0 {
                    return Err(unsupported(limit));
                }
            }
        }
        Ok(options)
    }

    fn tls_requirement(&mut self) -> Result<bool> {
        match ["X509", "CIPHER", "ISSUER", "SUBJECT"].into_iter().find(|word| self.at_word(word)) {
            Some(word) => Err(unsupported(format_args!("REQUIRE {word}"))),
            None => self.expect_choice(&[(SSL, true), (NONE, false)]),
        }
    }

    /// Returns whether it expires the password now.
    fn password_policy(&mut self) -> Result<bool> {
        let policy = if self.eat_spelled("EXPIRE") {
            if !self.at(INTERVAL) {
                return Ok(!self.eat(DEFAULT) && !self.eat_spelled("NEVER"));
            }
            "PASSWORD EXPIRE INTERVAL"
        } else if self.eat_spelled("HISTORY") {
            "PASSWORD HISTORY"
        } else if self.eat_spelled("REUSE") {
            self.expect(INTERVAL).map(|()| "PASSWORD REUSE INTERVAL")?
        } else {
            self.expect_all(&[REQUIRE, CURRENT]).map(|()| "PASSWORD REQUIRE CURRENT")?
        };
        let is_default = self.eat(DEFAULT) || self.eat_spelled("OPTIONAL");
        if is_default { Ok(false) } else { Err(unsupported(policy)) }
    }

    fn eat_spelled(&mut self, word: &str) -> bool {
        self.at_word(word) && self.eat(self.kind())
    }
}
