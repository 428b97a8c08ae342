//! Which hosts a model may fetch from. Pure: the caller resolves names.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use url::{Host, Url};

use crate::api::Fetch;

/// What IANA reserves, and two ranges that look public but that clouds use inside.
const NOT_PUBLIC: [Network; 20] = [
    Network::v4([0, 0, 0, 0], 8),
    Network::v4([10, 0, 0, 0], 8),
    Network::v4([100, 64, 0, 0], 10),
    Network::v4([127, 0, 0, 0], 8),
    Network::v4([169, 254, 0, 0], 16),
    Network::v4([172, 16, 0, 0], 12),
    Network::v4([192, 0, 0, 0], 24),
    Network::v4([192, 0, 2, 0], 24),
    Network::v4([192, 88, 99, 0], 24),
    Network::v4([192, 168, 0, 0], 16),
    Network::v4([198, 18, 0, 0], 15),
    Network::v4([198, 51, 100, 0], 24),
    Network::v4([203, 0, 113, 0], 24),
    Network::v4([224, 0, 0, 0], 3),
    // GKE's Services, and Azure's host agent.
    Network::v4([34, 118, 224, 0], 20),
    Network::v4([168, 63, 129, 16], 32),
    // Teredo is in the first, and the last is 6to4.
    Network::v6(0x2001, 0, 23),
    Network::v6(0x2001, 0xdb8, 32),
    Network::v6(0x3fff, 0, 20),
    Network::v6(0x2002, 0, 16),
];
const GLOBAL_IPV6: Network = Network::v6(0x2000, 0, 3);
const ALL_IPV4: Network = Network::v4([0; 4], 0);
const NAT64: Network = Network::v6(0x64, 0xff9b, 96);
const INTERNAL_DOMAINS: [&str; 5] = ["localhost", "local", "internal", "svc", "arpa"];

pub struct Guard {
    allow: Vec<Rule>,
    deny: Vec<Rule>,
}

/// What is left to check of a URL that was not refused.
#[derive(Debug, PartialEq, Eq)]
pub enum Clearance<'a> {
    Full,
    /// Every address of this name must pass [`Guard::check_address`].
    Resolve(&'a str),
}

struct Rule {
    hosts: Hosts,
    port: Option<u16>,
}

enum Hosts {
    Network(Network),
    Name(String),
    /// Starts with a dot.
    Suffix(String),
}

/// IPv4 is held in its IPv6-mapped form, so that both spellings of an address match alike.
#[derive(Clone, Copy)]
struct Network {
    base: u128,
    prefix: u32,
}

impl Guard {
    pub fn new(settings: &Fetch) -> Result<Self, String> {
        let rules = |field: &str, entries: &[String]| -> Result<Vec<Rule>, String> {
            let malformed = |entry| {
                format!("fetch.{field} has {entry:?}; write wiki.corp, *.corp, 10.0.0.7, 10.0.0.0/8 or wiki.corp:8080")
            };
            entries.iter().map(|entry| Rule::parse(entry).ok_or_else(|| malformed(entry))).collect()
        };
        Ok(Self { allow: rules("allow", &settings.allow)?, deny: rules("deny", &settings.deny)? })
    }

    pub fn check_url<'a>(&self, url: &'a Url) -> Result<Clearance<'a>, String> {
        let (Some(host), Some(port), "http" | "https") = (url.host(), url.port_or_known_default(), url.scheme()) else {
            return Err("only http:// and https:// URLs can be fetched".into());
        };
        let name = match host {
            Host::Ipv4(ip) => return self.check_address((ip, port).into()).map(|()| Clearance::Full),
            Host::Ipv6(ip) => return self.check_address((ip, port).into()).map(|()| Clearance::Full),
            Host::Domain(name) => name,
        };
        let plain = name.trim_end_matches('.');
        let listed = |rules: &[Rule]| rules.iter().any(|rule| rule.has_name(plain, port));
        let internal = plain.rsplit_once('.').is_none_or(|(_, last)| INTERNAL_DOMAINS.contains(&last));
        match (listed(&self.deny), listed(&self.allow)) {
            (true, _) => Err(DENIED.into()),
            (_, true) => Ok(Clearance::Full),
            // Where the team lists addresses, an internal name may well stand for one of them.
            _ if internal && !self.allow.iter().any(|rule| matches!(rule.hosts, Hosts::Network(_))) => {
                Err(INSIDE.into())
            }
            _ => Ok(Clearance::Resolve(name)),
        }
    }

    pub fn check_address(&self, address: SocketAddr) -> Result<(), String> {
        let mut bits = bits(address.ip());
        if NAT64.holds(bits) {
            bits = Ipv4Addr::from_bits(bits as u32).to_ipv6_mapped().to_bits();
        }
        let listed = |rules: &[Rule]| rules.iter().any(|rule| rule.has_address(bits, address.port()));
        let public = (ALL_IPV4.holds(bits) || GLOBAL_IPV6.holds(bits)) && !NOT_PUBLIC.iter().any(|net| net.holds(bits));
        match (listed(&self.deny), public || listed(&self.allow)) {
            (true, _) => Err(DENIED.into()),
            (_, true) => Ok(()),
            _ => Err(INSIDE.into()),
        }
    }
}

const DENIED: &str = "refused: the team lists this host in fetch.deny";
const INSIDE: &str = "refused: the host is not on the public internet, and the team does not list it in fetch.allow";

impl Rule {
    fn parse(entry: &str) -> Option<Self> {
        let network = |ip: IpAddr, prefix: Option<u32>| {
            let width = if ip.is_ipv4() { 32 } else { 128 };
            Some(Hosts::Network(Network {
                base: bits(ip),
                prefix: 128 - u32::checked_sub(width, prefix.unwrap_or(width))?,
            }))
        };
        if let Some((ip, prefix)) = entry.split_once('/') {
            return Some(Self { hosts: network(ip.parse().ok()?, Some(prefix.parse().ok()?))?, port: None });
        }
        if let Ok(ip) = entry.parse() {
            return Some(Self { hosts: network(ip, None)?, port: None });
        }
        let (host, port) = match entry.rsplit_once(':').filter(|_| !entry.ends_with(']')) {
            Some((host, port)) => (host, Some(port.parse().ok()?)),
            None => (entry, None),
        };
        let below = host.strip_prefix("*.");
        let hosts = match (Host::parse(below.unwrap_or(host).trim_end_matches('.')).ok()?, below) {
            (Host::Domain(name), _) if name.contains('*') => return None,
            (Host::Domain(name), Some(_)) => Hosts::Suffix(format!(".{name}")),
            (Host::Domain(name), None) => Hosts::Name(name),
            (Host::Ipv4(ip), None) => network(ip.into(), None)?,
            (Host::Ipv6(ip), None) => network(ip.into(), None)?,
            (_, Some(_)) => return None,
        };
        Some(Self { hosts, port })
    }

    fn has_name(&self, name: &str, port: u16) -> bool {
        self.port.is_none_or(|only| only == port)
            && match &self.hosts {
                Hosts::Name(listed) => name == listed,
                Hosts::Suffix(suffix) => name.ends_with(suffix),
                Hosts::Network(_) => false,
            }
    }

    fn has_address(&self, bits: u128, port: u16) -> bool {
        self.port.is_none_or(|only| only == port) && matches!(self.hosts, Hosts::Network(net) if net.holds(bits))
    }
}

impl Network {
    const fn v4(octets: [u8; 4], prefix: u32) -> Self {
        Self { base: Ipv4Addr::from_octets(octets).to_ipv6_mapped().to_bits(), prefix: 96 + prefix }
    }

    const fn v6(first: u16, second: u16, prefix: u32) -> Self {
        Self { base: Ipv6Addr::new(first, second, 0, 0, 0, 0, 0, 0).to_bits(), prefix }
    }

    fn holds(self, bits: u128) -> bool {
        (bits ^ self.base).leading_zeros() >= self.prefix
    }
}

fn bits(ip: IpAddr) -> u128 {
    match ip {
        IpAddr::V4(ip) => ip.to_ipv6_mapped().to_bits(),
        IpAddr::V6(ip) => ip.to_bits(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn guard(allow: &[&str], deny: &[&str]) -> Result<Guard, String> {
        let owned = |list: &[&str]| list.iter().map(ToString::to_string).collect();
        Guard::new(&Fetch { allow: owned(allow), deny: owned(deny) })
    }

    fn clears(guard: &Guard, host: &str) -> bool {
        guard.check_url(&format!("http://{host}/").parse().unwrap()) == Ok(Clearance::Full)
    }

    #[test]
    fn no_spelling_of_an_inside_host_passes() {
        let guard = guard(&[], &[]).unwrap();
        let inside = "127.0.0.1 127.1 2130706433 0x7f.1 017700000001 0 10.96.0.1 172.31.255.255 192.168.0.1 \
                      169.254.169.254 100.100.100.200 34.118.224.1 224.0.0.1 255.255.255.255 [::] [::1] [fe80::1] \
                      [fd00:ec2::254] [ff02::1] [::ffff:127.0.0.1] [::ffff:a00:1] [::10.0.0.1] [64:ff9b::10.0.0.1] \
                      [64:ff9b:1::1] [2002:7f00:1::] [2001::1] localhost LOCALHOST. a.localhost postgres db.ns.svc \
                      db.ns.svc.cluster.local. metadata.google.internal example.com@127.0.0.1";
        for host in inside.split(' ') {
            assert_eq!(guard.check_url(&format!("http://{host}/").parse().unwrap()), Err(INSIDE.into()), "{host}");
        }
        assert!(guard.check_url(&"file:///etc/hostname".parse().unwrap()).is_err());
    }

    #[test]
    fn public_addresses_pass_and_names_are_left_to_be_resolved() {
        let guard = guard(&[], &[]).unwrap();
        for host in "1.1.1.1 172.32.0.0 100.128.0.0 [2606:4700::1] [::ffff:1.1.1.1] [64:ff9b::1.1.1.1]".split(' ') {
            assert!(clears(&guard, host), "{host}");
        }
        assert_eq!(guard.check_url(&"https://Example.com".parse().unwrap()), Ok(Clearance::Resolve("example.com")));
    }

    #[test]
    fn a_rule_opens_only_what_it_names_and_deny_wins() {
        let allow = ["10.1.0.0/16", "127.0.0.1:8080", "Wiki.corp", "*.docs.svc:80", "fd00::/8"];
        let guard = guard(&allow, &["10.1.2.3", "key.docs.svc", "1.1.1.0/24"]).unwrap();
        for host in "10.1.255.1 [::ffff:10.1.0.1] 127.0.0.1:8080 wiki.corp.:9 a.docs.svc [fd12::1]".split(' ') {
            assert!(clears(&guard, host), "{host}");
        }
        let closed = "10.2.0.1 127.0.0.1 a.wiki.corp adocs.svc a.docs.svc:81 10.1.2.3 key.docs.svc [::ffff:1.1.1.1]";
        for host in closed.split(' ') {
            assert!(!clears(&guard, host), "{host}");
        }
    }

    #[test]
    fn a_malformed_rule_is_refused() {
        for entry in ["", "*", "http://wiki.corp", "10.0.0.0/33", "wiki.corp:x", "*.10.0.0.1", "a b"] {
            assert!(guard(&[entry], &[]).is_err(), "{entry}");
        }
    }
}
