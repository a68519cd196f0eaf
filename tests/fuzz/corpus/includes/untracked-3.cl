x = __TIME__;
