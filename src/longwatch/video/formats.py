"""FFmpeg's names for the containers that need treatment of their own."""

MP4 = "mov,mp4,m4a,3gp,3g2,mj2"
MATROSKA = "matroska,webm"
# No index, and a clock that may restart anywhere.
BROADCAST = {"mpegts", "mpeg"}
# Data can go missing and leave no trace.
TRACELESS = {*BROADCAST, "asf", "flv"}
# Only decoding times are stored; FFmpeg's guess at presentation times is often wrong.
DECODE_ORDER = {"avi", "asf"}
