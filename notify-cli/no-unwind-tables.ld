/* Drops the unwind tables of our Rust code, and leaves those of the C library. See build.rs. */
SECTIONS { /DISCARD/ : { *ros_notify-*.o(.eh_frame) } } INSERT AFTER .text;
