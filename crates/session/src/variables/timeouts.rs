//! How long a client may keep its connection waiting, apart from being idle.

use std::time::Duration;

use crate::Session;

impl Session {
    pub fn login_timeout(&self) -> Duration {
        self.variables.connect_timeout.seconds()
    }

    pub fn net_read_timeout(&self) -> Duration {
        self.variables.net_read_timeout.seconds()
    }

    pub fn net_write_timeout(&self) -> Duration {
        self.variables.net_write_timeout.seconds()
    }
}
