//! Which user of this machine is at the other end of a connection.
//!
//! A Unix socket says so itself. For TCP on loopback the client's socket is in this kernel too, and
//! `sock_diag(7)` finds it by its addresses in one hash look-up. Reading `/proc/net/tcp` instead
//! would list every socket of the machine for each login.

#![allow(unsafe_code)]

use std::io::{self, Read};
use std::net::{IpAddr, SocketAddr};
use std::os::fd::{AsFd, AsRawFd};

use socket2::{Domain, SockRef, Socket, Type};

const SOCK_DIAG_BY_FAMILY: u16 = 20;
/// Linux gives the loopback interface this index in every network namespace.
const LOOPBACK_INTERFACE: u32 = 1;
/// `nlmsghdr` and `inet_diag_req_v2`.
const REQUEST_BYTES: u32 = 16 + 56;
// Offsets in the answer, which is an `nlmsghdr` and an `inet_diag_msg`.
const MESSAGE_TYPE_AT: usize = 4;
const SERVER_PORT_AT: usize = 22;
const UID_AT: usize = 80;
const INODE_AT: usize = 84;

/// The id of the user who owns the other end of an accepted socket. It fails for a client on
/// another machine, and whenever the kernel's answer leaves doubt.
pub fn socket_owner(socket: impl AsFd) -> io::Result<u32> {
    let socket = SockRef::from(&socket);
    match (socket.peer_addr()?.as_socket(), socket.local_addr()?.as_socket()) {
        (Some(client), Some(server)) => tcp_owner(client, server),
        _ => unix_owner(&socket),
    }
}

/// The user who runs the server.
pub(crate) fn server_uid() -> u32 {
    // SAFETY: the call takes no arguments and cannot fail.
    unsafe { libc::geteuid() }
}

fn unix_owner(socket: &Socket) -> io::Result<u32> {
    let mut peer = libc::ucred { pid: 0, uid: u32::MAX, gid: u32::MAX };
    let mut length = size_of_val(&peer) as libc::socklen_t;
    // SAFETY: `peer` is writable for `length` bytes, and the descriptor is borrowed for the call.
    let outcome = unsafe {
        libc::getsockopt(
            socket.as_raw_fd(),
            libc::SOL_SOCKET,
            libc::SO_PEERCRED,
            (&raw mut peer).cast(),
            &mut length,
        )
    };
    if outcome == 0 { Ok(peer.uid) } else { Err(io::Error::last_os_error()) }
}

fn tcp_owner(client: SocketAddr, server: SocketAddr) -> io::Result<u32> {
    if !client.ip().to_canonical().is_loopback() {
        return Err(io::Error::other("the client is not on loopback"));
    }
    let answer = ask_kernel(&request(client, server))
        .map_err(|error| io::Error::other(format!("AF_NETLINK is not available: {error}")))?;
    let two_bytes = |at| [answer[at], answer[at + 1]];
    let number = |at: usize| u32::from_ne_bytes(std::array::from_fn(|byte| answer[at + byte]));
    if u16::from_ne_bytes(two_bytes(MESSAGE_TYPE_AT)) != SOCK_DIAG_BY_FAMILY {
        return Err(io::Error::other("sock_diag does not know the client's socket"));
    }
    // Without such a connection, the kernel answers with whoever listens on the client's port.
    let is_connection = u16::from_be_bytes(two_bytes(SERVER_PORT_AT)) == server.port();
    // A socket that its process has closed has no inode, and may be shown as user 0's.
    if !is_connection || number(INODE_AT) == 0 {
        return Err(io::Error::other("the client has closed its socket"));
    }
    Ok(number(UID_AT))
}

/// Asks for the one TCP socket that leads from `client` to `server`.
fn request(client: SocketAddr, server: SocketAddr) -> Vec<u8> {
    let is_ipv4 = client.ip().to_canonical().is_ipv4();
    let family = if is_ipv4 { libc::AF_INET } else { libc::AF_INET6 };
    let mut request = Vec::new();
    request.extend(REQUEST_BYTES.to_ne_bytes());
    request.extend(SOCK_DIAG_BY_FAMILY.to_ne_bytes());
    request.extend((libc::NLM_F_REQUEST as u16).to_ne_bytes());
    request.extend([0; 8]); // No sequence number, and no sender.
    request.extend([family as u8, libc::IPPROTO_TCP as u8, 0, 0]);
    request.extend([0xFF; 4]); // In any state.
    request.extend(client.port().to_be_bytes());
    request.extend(server.port().to_be_bytes());
    for address in [client, server] {
        match address.ip().to_canonical() {
            IpAddr::V4(ip) => request.extend(ip.octets().into_iter().chain([0; 12])),
            IpAddr::V6(ip) => request.extend(ip.octets()),
        }
    }
    request.extend(LOOPBACK_INTERFACE.to_ne_bytes());
    request.extend([0xFF; 8]); // With any cookie.
    request
}

fn ask_kernel(request: &[u8]) -> io::Result<[u8; 512]> {
    // The kernel has answered by the time that `send` returns, so the read never has to wait.
    let kind = Type::DGRAM.nonblocking();
    let protocol = libc::NETLINK_SOCK_DIAG.into();
    let mut netlink = Socket::new(Domain::from(libc::AF_NETLINK), kind, Some(protocol))?;
    netlink.send(request)?;
    let mut answer = [0; 512];
    netlink.read(&mut answer).map(|_| answer)
}

#[cfg(test)]
mod tests {
    use std::net::{TcpListener, TcpStream};
    use std::os::unix::net::UnixStream;

    use super::*;

    /// The client's end, and the server's.
    fn connection(listen_on: &str, connect_to: &str) -> (TcpStream, TcpStream) {
        let listener = TcpListener::bind((listen_on, 0)).unwrap();
        let port = listener.local_addr().unwrap().port();
        (TcpStream::connect((connect_to, port)).unwrap(), listener.accept().unwrap().0)
    }

    #[test]
    fn every_kind_of_local_connection_has_its_owner() {
        let (_client, accepted) = UnixStream::pair().unwrap();
        assert_eq!(socket_owner(accepted).unwrap(), server_uid());
        for (listen_on, connect_to) in [
            ("127.0.0.1", "127.0.0.1"),
            ("127.0.0.9", "127.0.0.9"),
            ("::1", "::1"),
            ("::ffff:127.0.0.1", "127.0.0.1"),
            ("127.0.0.1", "::ffff:127.0.0.1"),
        ] {
            if TcpListener::bind((listen_on, 0)).and(TcpListener::bind((connect_to, 0))).is_err() {
                // `eprintln!` would be captured, and so go unseen.
                let notice = format!("NOT TESTED, for lack of IPv6: {connect_to} to {listen_on}\n");
                io::Write::write_all(&mut io::stderr(), notice.as_bytes()).unwrap();
                continue;
            }
            let (_client, accepted) = connection(listen_on, connect_to);
            assert_eq!(socket_owner(accepted).unwrap(), server_uid(), "{connect_to}");
        }
    }

    #[test]
    fn a_closed_socket_has_no_owner() {
        let (client, accepted) = connection("127.0.0.1", "127.0.0.1");
        drop(client);
        assert!(socket_owner(accepted).is_err());
    }

    #[test]
    fn neither_a_listener_nor_another_machine_passes_for_a_local_client() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let refusal = |client| tcp_owner(client, address).unwrap_err().to_string();
        assert_eq!(refusal(address), "the client has closed its socket");
        assert_eq!(refusal("192.0.2.1:1".parse().unwrap()), "the client is not on loopback");
    }
}
