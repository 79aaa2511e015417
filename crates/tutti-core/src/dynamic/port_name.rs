//! The name of a port, as `MPI_Open_port` gives it.

use std::fmt;

use tutti_base::{Result, ensure, error};
use tutti_engine::TcpAddress;

#[derive(Debug, PartialEq)]
pub(super) struct PortName {
    pub owner: TcpAddress,
    pub number: u64,
}

impl PortName {
    pub fn parse(name: &str) -> Result<PortName> {
        let rest = name.trim_end().strip_prefix("tutti:");
        ensure!(
            !rest.is_some_and(TcpAddress::is_of_another_release),
            Port,
            "the port was opened by another release of Tutti; both jobs must use the same one"
        );
        let parse = || {
            let (owner, number) = rest?.split_once(':')?;
            Some(PortName { owner: TcpAddress::parse(owner)?, number: number.parse().ok()? })
        };
        parse().ok_or_else(|| error!(Port, "{name:.80?} is not a name that MPI_Open_port gave"))
    }
}

impl fmt::Display for PortName {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "tutti:{}:{}", self.owner, self.number)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_port_of_another_release_is_refused_as_such() {
        for name in ["tutti:1f-abc-4000-10.0.0.1:77", "tutti:1f-abc-4000:77", "tutti:v3.AAAA:77"] {
            assert!(PortName::parse(name).unwrap_err().message().contains("another release"), "{name}");
        }
        assert!(PortName::parse("tutti:v2.AAAA:77").unwrap_err().message().contains("is not a name"));
    }

    #[test]
    fn a_damaged_port_name_is_refused_or_means_what_it_says() {
        let name = "tutti:v2.AQIDBAUGBwgJCgsMDQ4PEBESExQVFhcYGRoABAoAAAEQ_QAAAAAAAAAAAAAAAAAAAQ:77";
        assert_eq!(PortName::parse(name).unwrap().number, 77);
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut bytes = name.as_bytes().to_vec();
            for _ in 0..random.usize(1..4) {
                let place = random.usize(..bytes.len());
                let byte = random.choice(*b"-:.9f \n\xff").unwrap();
                bytes.splice(place..=place, std::iter::repeat_n(byte, random.usize(..3).pow(5)));
            }
            match PortName::parse(&String::from_utf8_lossy(&bytes)) {
                Ok(port) => assert_eq!(PortName::parse(&port.to_string()).unwrap(), port),
                Err(error) => assert_eq!(error.class(), tutti_base::Class::Port),
            }
        }
    }
}
