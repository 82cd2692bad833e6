/* The layout of the release program. See build.rs. A pattern that matches nothing does no harm. */

/* Drops the unwind tables of our Rust code, and leaves those of the C library. */
SECTIONS { /DISCARD/ : { *ros_notify-*.o(.eh_frame) } } INSERT AFTER .text;

/* The kernel maps code 64 KiB at a time. With what only some runs need set apart, the others map less. */
SECTIONS {
  .text.apart : {
    /* TLS */
    *(.text.*rustls* .text.*webpki* .text.*4ring* .text.*ring..* .text.ring_core*) *libring-*.rlib:*(.text)
    /* Name look-up */
    *libc.a:*nss*(.text) *libc.a:files-*(.text) *libc.a:dns-*(.text) *libc.a:res*(.text) *libc.a:ns_*(.text)
    *libc.a:get*_r.o(.text) *libc.a:getaddrinfo.o(.text)
    /* Help, errors and panics */
    *(.text.*clap_builder6output* .text.*clap_builder5error* .text.*backtrace_rs* .text.*gimli*)
    *(.text.*addr2line* .text.*miniz_oxide* .text.*rustc_demangle*) *libgcc_eh.a:*(.text)
    /* Parts of the C library that come along unasked */
    *libc.a:gconv*(.text) *libc.a:*printf*(.text) *libc.a:strto[fd]*(.text) *libc.a:strtold*(.text) *libm*.a:*(.text*)
  }
} INSERT AFTER .fini;
