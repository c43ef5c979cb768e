//! The Unix socket and its file.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileTypeExt, PermissionsExt};
use std::os::unix::net::{UnixListener, UnixStream};
use std::path::{Path, PathBuf};

use socket2::Socket;

/// Dropping it removes the file.
pub(crate) struct SocketFile(PathBuf);

impl SocketFile {
    /// Takes the place of a socket that a crashed server has left, and of nothing else.
    pub(crate) fn bind(path: &Path) -> io::Result<(Self, Socket)> {
        let is_socket = fs::symlink_metadata(path).is_ok_and(|file| file.file_type().is_socket());
        let is_refused = |error: io::Error| error.kind() == ErrorKind::ConnectionRefused;
        if is_socket && UnixStream::connect(path).is_err_and(is_refused) {
            fs::remove_file(path)?;
        }
        let socket = UnixListener::bind(path)?;
        let file = Self(path.into());
        // As with a port on loopback, anyone on the machine may try to log in.
        fs::set_permissions(path, Permissions::from_mode(0o666))?;
        Ok((file, socket.into()))
    }
}

impl Drop for SocketFile {
    fn drop(&mut self) {
        // The next start replaces a file that stays.
        let _ = fs::remove_file(&self.0);
    }
}
