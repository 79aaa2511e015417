//! Starts and runs calls.

use std::pin::Pin;
use std::sync::atomic::Ordering::Relaxed;

use tutti_base::Result;
use tutti_engine::{Channel, Pattern};

use crate::args::{Collective, Form};
use crate::dispatch::{Call, GroupPort};
use crate::group::CollectiveGroup;
use crate::signature::Signature;
use crate::stage::Staged;
use crate::{inter, irregular};

impl CollectiveGroup {
    /// Fixes a collective's place in the order of calls.
    #[inline]
    pub fn call(&self, collective: &Collective, form: Form) -> Call {
        Call {
            number: self.count_call(form),
            signature: Signature::of(collective, self.membership()),
            form,
            uses_areas: self.components.uses_areas.load(Relaxed),
        }
    }

    /// The futures of nonblocking calls must get their first polls in the order of those calls.
    pub async fn run(&self, call: Call, collective: &Collective) -> Result {
        let must_queue = call.form == Form::Immediate && call.uses_areas;
        let _turn = if must_queue { Some(self.components.sequencer.wait_for_turn().await) } else { None };
        let port = GroupPort::new(self, call);
        if let Some(local) = self.local() {
            inter::start(port, self.peers().size(), GroupPort::new(local, call), collective).await?;
            return collective.device_status();
        }
        let Some(staged) = Staged::new(collective, self.rank(), self.size()) else {
            irregular::run(port, collective).await?;
            return collective.device_status();
        };
        collective.device_status()?;
        port.dispatch(staged.operands(collective)).await?;
        staged.unpack();
        collective.device_status()
    }

    /// Runs one of the library's own collectives, in the order of the blocking ones.
    #[inline(never)]
    pub fn perform(&self, collective: Collective) -> Pin<Box<dyn Future<Output = Result> + Send + '_>> {
        Box::pin(async move { self.run(self.call(&collective, Form::Blocking), &collective).await })
    }

    /// Reports a message of a collective that this process never joined. All calls must have ended everywhere.
    pub fn check_for_strays(&self) -> Result {
        self.check_for_strays_of(self)
    }

    /// This group is `whole`, or one of its subgroups.
    fn check_for_strays_of(&self, whole: &CollectiveGroup) -> Result {
        let anything = Pattern::new(self.context().on_channel(Channel::Collective), None, None);
        if let Some(stray) = self.process().engine.take_message(anything).map(|message| message.describe()) {
            let (form, number) = Call::of_tag(stray.tag);
            let theirs = Signature(stray.immediate);
            let instead =
                if number < whole.calls_made(form) { "made a call that differs" } else { "made no such call" };
            self.process().mismatch(self.membership(), form, Err(instead), theirs, stray.source)?;
        }
        let subgroups = self.subgroups().into_iter().flat_map(|levels| [Some(&levels.inner), levels.leaders.as_ref()]);
        subgroups.flatten().try_for_each(|subgroup| subgroup.check_for_strays_of(whole))
    }
}
