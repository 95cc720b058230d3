"""What several layers need: the thread pool, the kernel decorator and input checks."""
