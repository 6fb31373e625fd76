//! Finds the other end of a TCP connection in the kernel's tables. Nothing is connected to.

use std::net::{IpAddr, SocketAddr};

use whyfail_core::Wait;

use super::proc::Snapshot;
use super::seen::{Link, Waiting};
use crate::probe::read::text_of;

/// `name` is the socket's in `/proc/PID/fd`.
pub fn waiting(thread: &Snapshot, wait: Wait, name: &str) -> Waiting {
    let tables = [text_of(thread.file("net/tcp")), text_of(thread.file("net/tcp6"))];
    let rows = || tables.iter().flat_map(|table| table.lines()).filter_map(row);
    let Some((local, remote, _)) = rows().find(|(_, remote, own)| own == name && remote.port() != 0) else {
        return wait.into();
    };
    let peer = rows().find(|(from, to, _)| (*from, *to) == (remote, local));
    Waiting { object: Some(remote.to_string()), link: peer.map(|(.., name)| Link::Socket(name)), ..wait.into() }
}

/// The local address, the remote one and the socket's name.
fn row(line: &str) -> Option<(SocketAddr, SocketAddr, String)> {
    let words: Vec<&str> = line.split_whitespace().collect();
    Some((address(words.get(1)?)?, address(words.get(2)?)?, format!("socket:[{}]", words.get(9)?)))
}

/// `0100007F:1538`, in which each 32 bits of the host are in this machine's byte order.
fn address(text: &str) -> Option<SocketAddr> {
    let (host, port) = text.split_once(':')?;
    let words = (0..host.len()).step_by(8).map(|at| u32::from_str_radix(host.get(at..at + 8)?, 16).ok());
    let bytes = words.map(|word| Some(word?.to_ne_bytes())).collect::<Option<Vec<_>>>()?.concat();
    let short = <[u8; 4]>::try_from(&bytes[..]).map(IpAddr::from);
    let host = short.or_else(|_| <[u8; 16]>::try_from(&bytes[..]).map(IpAddr::from)).ok()?;
    Some(SocketAddr::new(host.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ipv4_peer_of_an_ipv6_socket_has_its_ipv4_address() {
        let read = |text| address(text).map(|address| address.to_string());
        assert_eq!(read("0100007F:1538").as_deref(), Some("127.0.0.1:5432"));
        assert_eq!(read("0000000000000000FFFF00000100007F:1538"), read("0100007F:1538"));
        assert_eq!(read("00000000000000000000000001000000:0050").as_deref(), Some("[::1]:80"));
        assert_eq!(read("local_address"), None);
    }
}
