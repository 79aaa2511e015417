//! Chooses how a message moves. `docs/architecture.md` has the result as a table.

use tutti_settings::Settings;

/// No message of more than so many times the eager limit is ever buffered.
pub const ROOMY_EAGER_FACTOR: usize = 8;

/// When a send may complete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// Once its buffer is free.
    Standard,
    /// Once a receive has matched it, too.
    Synchronous,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum SendProtocol {
    /// The data goes at once, and the send is complete when the transport has it.
    Eager,
    /// The same if the transport has room for all of it right now, and otherwise [`SendProtocol::Cooperative`].
    EagerIfRoom,
    /// The data goes at once behind a ready-to-send (RTS), and the send is complete with the receiver's FIN.
    RtsWithPayload,
    /// After an RTS, the receiver reads the sender's memory and sends a FIN. Within a host, the sender helps.
    RendezvousGet,
    /// After an RTS, the sender copies chunks through the ring, and the receiver reads those that it does not get soon.
    Cooperative,
    /// After an RTS, the receiver's GPU copies from the sender's, and the receiver sends a FIN.
    RendezvousDevice,
    /// After an RTS and the receiver's clear-to-send (CTS), the data goes in frames.
    RendezvousPipelined,
}

/// What is known of a send's buffer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum BufferTraits {
    /// It is scattered, or on a device that the peer cannot reach.
    NeedsPacking,
    /// It is on a device, and the peer is another process of this host.
    OnSharedDevice,
    Contiguous,
    /// It is contiguous, and the peer can read it faster than both can copy it, as on huge pages.
    CheapToRead,
    /// It is contiguous, and the peer can map it.
    Exported,
}

/// What a transport can do for one peer.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Caps {
    /// Up to this length, eager messages pay.
    pub(crate) eager_limit: usize,
    /// The longest eager message that it can take at all.
    pub(crate) max_eager: usize,
    /// The peer holds so many unexpected messages that senders should keep their data.
    pub(crate) is_congested: bool,
    /// The peer may be able to read this process's memory.
    pub(crate) has_rdma: bool,
    /// It has a ring, through which the sender can take part in a copy.
    pub(crate) can_cooperate: bool,
}

/// The thresholds of the protocols.
pub(crate) struct Tuning {
    /// What `pml_protocol` asks for.
    pub(crate) forced: Option<SendProtocol>,
    /// Below this, two copies through a ring take less time than a system call, or than the frames of a rendezvous.
    pub(crate) shortest_get: usize,
    /// A rendezvous adds a tenth or more to the time of a message of up to so many times the eager limit.
    pub(crate) roomy_eager_factor: usize,
    /// Past this many bytes of unexpected messages, a lane is congested.
    pub(crate) unexpected_limit: usize,
}

impl Tuning {
    pub(crate) fn new(settings: &Settings) -> Tuning {
        Tuning {
            forced: match settings.pml_protocol {
                "eager" => Some(SendProtocol::Eager),
                "get" => Some(SendProtocol::RendezvousGet),
                "cooperative" => Some(SendProtocol::Cooperative),
                "pipelined" => Some(SendProtocol::RendezvousPipelined),
                _ => None,
            },
            shortest_get: 16 << 10,
            roomy_eager_factor: ROOMY_EAGER_FACTOR,
            unexpected_limit: settings.pml_unexpected_limit,
        }
    }

    /// Senders hear of congestion too late for their first message, so one from each rank must fit beneath that limit.
    pub(crate) fn tcp_eager_limit(&self, setting: usize, job_size: u32) -> usize {
        (self.unexpected_limit / job_size.max(1) as usize).clamp(setting, self.roomy_eager_factor * setting)
    }
}

#[inline]
pub(crate) fn choose(
    len: usize,
    delivery: Delivery,
    buffer: BufferTraits,
    caps: &Caps,
    tuning: &Tuning,
) -> SendProtocol {
    let can_get = caps.has_rdma && !matches!(buffer, BufferTraits::NeedsPacking | BufferTraits::OnSharedDevice);
    let eager = match delivery {
        Delivery::Standard => SendProtocol::Eager,
        Delivery::Synchronous => SendProtocol::RtsWithPayload,
    };
    if let Some(forced) = tuning.forced {
        return match forced {
            SendProtocol::Eager if len <= caps.max_eager && !caps.is_congested => eager,
            SendProtocol::Cooperative if can_get && caps.can_cooperate => forced,
            SendProtocol::RendezvousGet if can_get => forced,
            _ => SendProtocol::RendezvousPipelined,
        };
    }
    let get_pays = can_get && len >= tuning.shortest_get;
    if get_pays && buffer == BufferTraits::Exported {
        SendProtocol::RendezvousGet
    } else if len <= caps.eager_limit && !caps.is_congested {
        eager
    } else if buffer == BufferTraits::OnSharedDevice && len > caps.eager_limit {
        SendProtocol::RendezvousDevice
    } else if !get_pays {
        SendProtocol::RendezvousPipelined
    } else if buffer == BufferTraits::CheapToRead || !caps.can_cooperate {
        SendProtocol::RendezvousGet
    } else if delivery == Delivery::Standard && len <= tuning.roomy_eager_factor * caps.eager_limit {
        SendProtocol::EagerIfRoom
    } else {
        SendProtocol::Cooperative
    }
}

#[cfg(test)]
mod tests {
    use super::BufferTraits::*;
    use super::Delivery::*;
    use super::SendProtocol::*;
    use super::*;

    const SHM: Caps =
        Caps { eager_limit: 32 << 10, max_eager: 64 << 10, is_congested: false, has_rdma: true, can_cooperate: true };

    #[test]
    fn each_size_and_buffer_gets_the_protocol_that_the_manual_names() {
        let tuning = Tuning::new(&Settings::with(&[]).unwrap());
        let stream = Caps { has_rdma: false, can_cooperate: false, ..SHM };
        let congested = Caps { is_congested: true, ..SHM };
        for (len, delivery, buffer, caps, wanted) in [
            (32 << 10, Standard, NeedsPacking, SHM, Eager),
            (32 << 10, Synchronous, Contiguous, SHM, RtsWithPayload),
            (8 << 10, Standard, Exported, SHM, Eager),
            (16 << 10, Standard, Exported, SHM, RendezvousGet),
            (33 << 10, Standard, Contiguous, Caps { can_cooperate: false, ..SHM }, RendezvousGet),
            (33 << 10, Standard, NeedsPacking, SHM, RendezvousPipelined),
            (33 << 10, Standard, Contiguous, stream, RendezvousPipelined),
            (256 << 10, Standard, Contiguous, SHM, EagerIfRoom),
            (256 << 10, Synchronous, Contiguous, SHM, Cooperative),
            (2 << 20, Standard, Contiguous, SHM, Cooperative),
            (3 << 20, Standard, CheapToRead, SHM, RendezvousGet),
            (32 << 10, Standard, OnSharedDevice, SHM, Eager),
            (33 << 10, Standard, OnSharedDevice, SHM, RendezvousDevice),
            (8, Standard, OnSharedDevice, congested, RendezvousPipelined),
            (0, Standard, Contiguous, congested, RendezvousPipelined),
        ] {
            assert_eq!(choose(len, delivery, buffer, &caps, &tuning), wanted, "{len} {delivery:?} {buffer:?} {caps:?}");
        }
    }

    #[test]
    fn a_forced_protocol_gives_way_only_where_it_cannot_work() {
        let forcing = |forced| Tuning { forced: Some(forced), ..Tuning::new(&Settings::with(&[]).unwrap()) };
        assert_eq!(choose(1, Standard, Contiguous, &SHM, &forcing(RendezvousGet)), RendezvousGet);
        assert_eq!(choose(1, Standard, NeedsPacking, &SHM, &forcing(RendezvousGet)), RendezvousPipelined);
        assert_eq!(choose(64 << 10, Synchronous, Exported, &SHM, &forcing(Eager)), RtsWithPayload);
        assert_eq!(choose(65 << 10, Standard, Contiguous, &SHM, &forcing(Eager)), RendezvousPipelined);
    }

    #[test]
    fn tcp_takes_longer_eager_messages_only_where_a_root_could_hold_one_from_each_rank() {
        let tuning = Tuning { forced: None, shortest_get: 0, roomy_eager_factor: 8, unexpected_limit: 32 << 20 };
        let limits = [2, 64, 256, 100_000].map(|ranks| tuning.tcp_eager_limit(64 << 10, ranks) >> 10);
        assert_eq!(limits, [512, 512, 128, 64]);
        assert_eq!(tuning.tcp_eager_limit(0, 2), 0);
    }
}
