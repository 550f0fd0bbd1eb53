firn_tool(firn-opt Main.cpp LINK FirnDriver)
