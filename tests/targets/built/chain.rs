use std::hint::black_box;

extern "C" {
    fn prctl(option: i32, tracer: i64) -> i32;
}

mod mesh {
    #[inline(always)]
    pub fn split() {
        super::spin(); // @split
        std::hint::black_box(1);
    }

    #[inline(never)]
    pub fn refine<T>(cell: T) {
        split(); // @refine
        std::hint::black_box(cell);
    }
}

#[inline(never)]
fn spin() {
    println!("ready");
    while black_box(true) {} // @spin
}

fn main() {
    const PR_SET_PTRACER: i32 = 0x59616d61;
    unsafe { prctl(PR_SET_PTRACER, -1) };
    mesh::refine(black_box(1u8)); // @main
    black_box(2);
}
