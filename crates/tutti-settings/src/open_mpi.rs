//! Open MPI's parameters that are more than another name for one of ours.

/// Its frameworks and projects. Each is a parameter, and the first word of others.
const FRAMEWORKS: &str = "accelerator allocator bml btl coll common dpm errmgr ess fbtl fcoll fs grpcomm hook hwloc if \
    io iof mca memory mpi mpool mtl odls ompi oob op opal orte osc part patcher plm pmix pml prte ras rcache reachable \
    rmaps routed rtc schizo sharedfp shmem smsc sshmem state threads timer topo vprotocol";

/// Components whose parameters are spelt much like ours, without being misspellings.
const LOOKALIKES: &str = "btl_uct_ btl_self_ btl_ugni_ coll_ml_ coll_fca_ coll_xhc_ coll_acoll_ coll_sync_ mtl_";

/// Our name and value for a parameter that Open MPI expresses differently.
pub fn translate<'a>(name: &str, value: &'a str) -> Option<(&'static str, &'a str)> {
    let lists = |wanted: &[&str]| value.trim_start_matches('^').split(',').any(|word| wanted.contains(&word.trim()));
    if name == "accelerator" {
        let excludes_cuda = if value.starts_with('^') { lists(&["cuda"]) } else { value.trim() == "null" };
        return excludes_cuda.then_some(("mpi_gpu_support", "false"));
    }
    let single_copy = match name {
        "btl_vader_single_copy_mechanism" | "btl_sm_single_copy_mechanism" => !lists(&["none", "emulated"]),
        "smsc" if value.starts_with('^') => !lists(&["cma"]),
        "smsc" => !lists(&["none"]),
        _ => return None,
    };
    Some(("btl_sm_single_copy", if single_copy { "true" } else { "false" }))
}

/// Whether the name is Open MPI's for certain, however like one of ours it looks.
pub fn owns(name: &str) -> bool {
    FRAMEWORKS.split(' ').any(|framework| framework == name) || LOOKALIKES.split(' ').any(|own| name.starts_with(own))
}

/// Whether the name has the form of one of Open MPI's.
pub fn may_own(name: &str) -> bool {
    name.split('_').next().is_some_and(owns)
}
