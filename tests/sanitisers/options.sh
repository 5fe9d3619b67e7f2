# The sanitisers' settings, for scripts/sanitise and scripts/fuzz.
# A report ends the program with status 99, which no test can take for a refusal.
export PLENOR_SANITISED=1
# PoCL's compiler replaces a thread's signal stack, which ASan would then try to unmap.
export ASAN_OPTIONS=exitcode=99:allocator_may_return_null=1:quarantine_size_mb=64:use_sigaltstack=0
# LeakSanitizer misreads the thread-local storage of libraries that a plugin loads, such as libjpeg.
ASAN_OPTIONS+=:intercept_tls_get_addr=0
export UBSAN_OPTIONS=exitcode=99:print_stacktrace=1
export LSAN_OPTIONS=exitcode=99:print_suppressions=0:suppressions=$PWD/tests/sanitisers/leaks.txt
# A test forks after threads have run, and starts more in the child.
export TSAN_OPTIONS=exitcode=99:halt_on_error=1:die_after_fork=0
TSAN_OPTIONS+=:suppressions=$PWD/tests/sanitisers/threads.txt
# ThreadSanitizer writes a file there before main, and would die of the tests' limits on file size.
export TEST_TMPDIR=/nonexistent
