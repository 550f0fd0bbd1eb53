firn_tool(firn-translate Main.cpp LINK FirnDriver FirnEntryOptions FirnImport)
